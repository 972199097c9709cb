import numpy as np
import pandas as pd
import pytest

pytestmark = pytest.mark.slow


def test_split_jobs_on_yarn_agree_with_inline(hdfs, train_run, run_command, tmp_path):
    """The table exceeds the profile's sample, so the frequent rows job runs beside the others."""
    rng = np.random.default_rng(0)
    x, z = rng.normal(size=(2, 62_000)).round(4)
    table = pd.DataFrame({"x": x, "z": z, "default": x + rng.logistic(size=len(x)) > 1})
    table.loc[:2_999, ["x", "z"]] = -9
    table[:60_000].to_csv(tmp_path / "train.csv", index=False)
    table[59_900:].to_csv(tmp_path / "test.csv", index=False)
    run_command("hadoop", "fs", "-put", tmp_path / "train.csv", tmp_path / "test.csv", hdfs)

    expected = train_run(tmp_path / "train.csv", test=tmp_path / "test.csv", models=["lr"])
    actual = train_run(
        f"{hdfs}/train.csv", test=f"{hdfs}/test.csv", models=["lr"], runner="hadoop", chunks=2
    )
    assert {"frequent rows", "overlap"} <= {stage["name"] for stage in actual.summary["stages"]}
    assert actual.summary["rows"] == expected.summary["rows"]
    assert actual.summary["rows"]["excluded"] == 100
    assert actual.list_partitions(runner="hadoop").equals(expected.list_partitions())
