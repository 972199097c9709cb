"""What finmr relies on in mrjob's Hadoop runner. These tests start no Hadoop command."""

import inspect
import json
import sys
from pathlib import Path

from mrjob.hadoop import HadoopJobRunner

from finmr.driver.engines.hadoop.runner import StreamingRunner, load_hadoop_settings
from mr_jobs.profiling import ProfilingJob


def test_only_one_private_method_of_mrjob_is_overridden():
    overridden = {name for name in vars(StreamingRunner) if hasattr(HadoopJobRunner, name)}
    assert {name for name in overridden if name[0] == "_" != name[1]} == {"_run_hadoop"}
    assert list(inspect.signature(HadoopJobRunner._run_hadoop).parameters) == list(
        inspect.signature(StreamingRunner._run_hadoop).parameters
    )


def test_runner_submits_each_step_and_runs_no_other_command(tmp_path):
    (tmp_path / "params.json").write_text("{}")
    arguments = [
        *("-r", "hadoop", "--no-conf", "--no-check-input-paths", "--no-read-logs"),
        *("--no-bootstrap-mrjob", "--combiners=3", "--hadoop-streaming-jar=streaming.jar"),
        f"--hadoop-bin={tmp_path}/absent",
        f"--hadoop-tmp-dir={tmp_path.as_uri()}",
        f"--local-tmp-dir={tmp_path}",
        f"--params={tmp_path}/params.json",
        "hdfs:///input",
    ]
    commands = []
    StreamingRunner(ProfilingJob(arguments), commands.append).run()
    first, second = commands
    assert first[1:3] == ["jar", "streaming.jar"] and "mapreduce.job.reduces=3" in first
    assert first[first.index("-output") + 1] == second[second.index("-input") + 1]
    for uri in first[first.index("-files") + 1].split(","):
        assert Path.from_uri(uri.partition("#")[0]).is_file()


def test_scratch_parent_is_relative_unless_mrjob_conf_sets_it(tmp_path):
    path = tmp_path / "mrjob.conf"
    path.write_text(json.dumps({"runners": {"hadoop": {"hadoop_tmp_dir": "/scratch"}}}))
    hadoop_bin = f"--hadoop-bin={sys.executable}"
    assert load_hadoop_settings([hadoop_bin, "--no-conf"]).scratch_parent == "tmp/mrjob"
    assert load_hadoop_settings([hadoop_bin, f"-c{path}"]).scratch_parent == "hdfs:///scratch"
