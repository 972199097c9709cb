"""Write the directory from which `python -m mr_jobs.NAME` runs one job."""

import shutil
from pathlib import Path

from finmr.driver.engines.base import TablePlan, write_task_files
from finmr.driver.stages.calibration import calibrate_model
from finmr.driver.stages.preparation import PreparedDataset
from finmr.driver.stages.selection import plan_first_pass
from finmr.driver.validation_scheme import ValidationScheme
from finmr.encoding.split import TRAINING, VALIDATION
from finmr.models.feature_pool import FeaturePool
from finmr.models.logistic_regression import LogisticRegressionPredictor
from finmr.models.registry import SCORECARD_MODEL
from finmr.models.svm import SvmPredictor
from finmr.runs.model_file import convert_to_stored
from finmr.scoring.outputs import ScoreOutputs
from finmr.support.codec import format_json_document
from finmr.support.files import write_atomically
from mr_jobs.logistic_regression import LogisticParams
from mr_jobs.score import ScoreParams
from mr_jobs.svm import SvmParams


def write_prepared_directory(
    directory: Path,
    table_plan: TablePlan,
    dataset: PreparedDataset,
    pool: FeaturePool,
) -> None:
    """Each job finds its parameters in NAME.json."""
    logistic, plan, data = LogisticRegressionPredictor, dataset.plan, pool.selected_data
    logistic_design, svm_design = logistic.build_design(data), SvmPredictor.build_design(data)
    nested_fits = logistic.start_nested_fits(
        data, logistic_design, range(1, len(data.features) + 1)
    )
    scheme = ValidationScheme((VALIDATION,), TRAINING)
    model, _ = calibrate_model(
        SCORECARD_MODEL, plan.target, logistic.fit(data), data, scheme, [pool]
    )
    entropy_params, sample_params = plan_first_pass(dataset)
    contents = {
        "plan": plan,
        "table": table_plan.table,
        "profiling": dataset.profile_params,
        "encode": plan,
        "entropy": entropy_params,
        "sample": sample_params,
        "logistic_regression": LogisticParams(logistic_design, [*nested_fits]),
        "svm": SvmParams(svm_design, [SvmPredictor.start_fit(data, svm_design)]),
        "score": ScoreParams(convert_to_stored(model), [], ScoreOutputs()),
        "header": None,
    }
    directory.chmod(0o700)
    for name, content in contents.items():
        with write_atomically(directory / f"{name}.json") as temporary_path:
            temporary_path.write_bytes(format_json_document(content))
    shutil.move(dataset.blocks, directory / "blocks")
    write_task_files(directory / "splits", table_plan.tasks)
