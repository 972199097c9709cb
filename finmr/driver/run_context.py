"""The start and the end of a run: its workspace and executor, and the publication of its result."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

lazy import pandas as pd

from finmr.driver.engines.base import ProgressCallback
from finmr.driver.executor import JobExecutor
from finmr.driver.options import Options
from finmr.driver.outputs import write_run_directory
from finmr.driver.specification import describe_run
from finmr.driver.stages.preparation import PreparedDataset, find_inputs
from finmr.driver.summaries.data import summarize_data
from finmr.driver.workspace import Workspace, open_workspace
from finmr.encoding.encoded_batch import EncodedBatch
from finmr.encoding.partitioning.listing import PartitionRule, SampleRule
from finmr.models.training_data import TrainingData
from finmr.runs import results_database
from finmr.runs.directory import load_summary
from finmr.runs.partition_file import save_partition_rule
from finmr.runs.summary import ModelsSummary, RunSummary, SelectionSummary
from finmr.scoring.calibrated_model import CalibratedModel
from finmr.selection.procedure import SelectionResult
from finmr.support.errors import FinmrError
from finmr.support.files import add_path_to_write_errors
from finmr.support.threads import limit_blas_threads
from finmr.support.version import __version__
from finmr.tables.names import find_respelled_headers
from mr_jobs.support.table_input import InputFile

# A dataclass evaluates its annotations, which would import pandas. An alias is not evaluated.
type Frame = pd.DataFrame


@dataclass(frozen=True)
class RunRequest:
    """`data` is paths, directories and globs, or a data frame. `test_frame` replaces `--test`."""

    data: Sequence[str] | Frame
    options: Options
    output: str | os.PathLike[str] | None = None
    resume: bool = False
    database: str | os.PathLike[str] | None = None
    progress: ProgressCallback = lambda line: None
    test_frame: Frame | None = None


@dataclass(frozen=True)
class RunContext:
    request: RunRequest
    workspace: Workspace
    executor: JobExecutor
    files: list[InputFile]

    def publish_run(
        self,
        dataset: PreparedDataset,
        selection: SelectionResult,
        selection_summary: SelectionSummary,
        models_summary: ModelsSummary,
        models: Sequence[CalibratedModel],
        scorecard: TrainingData | None = None,
        sample: EncodedBatch | None = None,
    ) -> Path:
        """Write the run directory, record it in the results database, and return its path."""
        stages, directory = self.executor.stages, self.workspace.output
        summary: RunSummary = {
            **summarize_data(dataset, selection, self.request.options, sample),
            **selection_summary,
            **models_summary,
            "headers": find_respelled_headers(self.executor.header),
            "jobs": sum(stage.is_job for stage in stages),
            "seconds": round(self.executor.elapsed_seconds, 3),
            "stages": [
                {
                    "name": stage.name,
                    "is_job": stage.is_job,
                    "seconds": stage.seconds,
                    "rows": stage.row_count,
                    "resumed": stage.resumed,
                }
                for stage in stages
            ],
        }
        plan, options = dataset.plan, self.request.options
        spec = describe_run(options, plan, scorecard)
        sample_rule = SampleRule.from_sample(sample, selection.row_counts) if sample else None
        partition_rule = PartitionRule(plan.row_filter, plan.split, sample_rule, options.reading)
        with add_path_to_write_errors(directory):
            write_run_directory(self.workspace.result, summary, spec, models, dataset.profile.audit)
            save_partition_rule(partition_rule, self.workspace.result)
        self.publish_result()
        try:
            results_database.record_run(load_summary(directory), directory, self.request.database)
        except (FinmrError, OSError) as error:
            raise FinmrError(f"{directory} is complete, but was not recorded: {error}") from None
        return directory

    def publish_result(self) -> Path:
        """Rename the workspace's result to the output, unless an input file has changed."""
        self.executor.storage.check_unchanged(self.files)
        self.workspace.publish_result()
        return self.workspace.output


@contextmanager
def open_run(request: RunRequest) -> Iterator[RunContext]:
    """Lock the workspace, find the input, and start a new run or resume the interrupted one."""
    options, data = request.options, request.data
    file_name = Path(data[0]).name if isinstance(data, Sequence) else ""
    stem = re.sub(r"\W+", "-", file_name.partition(".")[0]).strip("-") or "table"
    with (
        open_workspace(request.output, stem, request.resume, request.progress) as workspace,
        closing(
            JobExecutor(
                workspace.directory, options, request.progress, workspace.replace_resumable_attempt
            )
        ) as executor,
        limit_blas_threads(),
    ):
        test_data = options.test if request.test_frame is None else request.test_frame
        files = find_inputs(executor.storage, data, test_data)
        identity = {"the input": files, "finmr's version": __version__, **asdict(options)}
        is_resumable = isinstance(data, Sequence) and request.test_frame is None
        workspace.start_attempt({**identity, "cluster": None} if is_resumable else None)
        yield RunContext(request, workspace, executor, files)
