"""Run one round of any set of fits as MapReduce jobs."""

from collections.abc import Mapping
from typing import Any

from finmr.driver.executor import JobExecutor
from finmr.linear.additive.solver import AdditiveSolver
from finmr.linear.cascade import CascadeSolver
from finmr.linear.logistic import LogisticSolver
from finmr.linear.solver import AnyFit
from finmr.linear.svm import SvmSolver
from mr_jobs.logistic_regression import LogisticRegressionJob
from mr_jobs.support.job import Job
from mr_jobs.svm import SvmJob

_JOB_BY_SOLVER: dict[type, type[Job[Any]]] = {
    LogisticSolver: LogisticRegressionJob,
    AdditiveSolver: LogisticRegressionJob,
    SvmSolver: SvmJob,
    CascadeSolver: SvmJob,
}


def run_job_round[Key](
    executor: JobExecutor,
    blocks: str,
    expected_row_count: int,
    designs: Mapping[Key, Any],
    fits: Mapping[Key, AnyFit],
) -> dict[Key, AnyFit]:
    """Advance all `fits` in one application. Fits with the same design share its inputs."""
    groups: dict[tuple[type[Job[Any]], int], list[Key]] = {}
    for key, fit in fits.items():
        groups.setdefault((_JOB_BY_SOLVER[type(fit.solver)], id(designs[key])), []).append(key)
    jobs = [
        (job, job.PARAMS(designs[keys[0]], [fits[k] for k in keys], fits[keys[0]].round_count + 1))
        for (job, _), keys in groups.items()
    ]
    advanced: dict[Key, AnyFit] = {}
    for keys, values in zip(groups.values(), executor.run_block_jobs(jobs, blocks), strict=True):
        ((group_fits, row_count),) = values
        executor.check_row_count(row_count, expected_row_count)
        advanced |= zip(keys, group_fits, strict=True)
    return advanced
