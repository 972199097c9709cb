"""The data flow of a run, from a table to a run directory."""

from dataclasses import replace
from pathlib import Path

from finmr.driver.prepared_directory import write_prepared_directory
from finmr.driver.run_context import RunRequest, open_run
from finmr.driver.stages.evaluation import evaluate_models
from finmr.driver.stages.preparation import prepare_dataset
from finmr.driver.stages.selection import run_selection
from finmr.driver.stages.subsets import choose_subset
from finmr.driver.stages.training import train_models
from finmr.driver.summaries.models import summarize_models
from finmr.driver.summaries.selection import summarize_selection
from finmr.driver.validation_scheme import ValidationScheme
from finmr.linear.cascade import check_row_count
from finmr.models.registry import SCORECARD_MODEL
from finmr.models.scorecard import ScorecardData
from finmr.runs.results_database import check_database


def run_pipeline(request: RunRequest) -> Path:
    """`finmr run`. Returns the run directory."""
    check_database(request.database)
    with open_run(request) as run:
        executor, options = run.executor, request.options
        dataset = prepare_dataset(executor, run.files, options)
        if options.paper and "svm" in options.models:
            check_row_count(dataset.profile.audit.used_count)
        selection, pool = run_selection(executor, dataset, options)

        scheme = ValidationScheme.from_data(pool.selected_data)
        subset = choose_subset(executor, dataset.blocks, pool, scheme)
        pool = replace(pool, selected_count=subset.size).use_partitions(scheme.final_partitions)

        started_fits = (
            {SCORECARD_MODEL: subset.fit} if subset.fit and not scheme.needs_refit else {}
        )
        trained = train_models(executor, dataset.blocks, pool, options.models, started_fits)
        comparison = evaluate_models(executor, dataset.plan.target, trained, pool, scheme)

        with executor.time_stage("summarize"):
            selection_summary = summarize_selection(dataset.plan, selection, comparison.columns)
            models_summary = summarize_models(comparison, subset, dataset.plan, dataset.review)
        models = [evaluated.model for evaluated in comparison.models.values()]
        scorecard = next(
            (t.data for t in trained.values() if isinstance(t.data, ScorecardData)), None
        )
        return run.publish_run(
            dataset,
            selection,
            selection_summary,
            models_summary,
            models,
            scorecard,
            pool.data.sample,
        )


def run_until_selection(request: RunRequest) -> Path:
    """`finmr select`. Returns the run directory, which holds no models."""
    check_database(request.database)
    with open_run(request) as run:
        dataset = prepare_dataset(run.executor, run.files, request.options)
        selection, _ = run_selection(run.executor, dataset, request.options)
        return run.publish_run(
            dataset, selection, summarize_selection(dataset.plan, selection), {}, []
        )


def prepare_jobs(request: RunRequest) -> Path:
    """`finmr prepare`. Writes the blocks, the plan and each job's first parameters."""
    with open_run(request) as run:
        executor, options = run.executor, request.options
        dataset = prepare_dataset(executor, run.files, options)
        _, pool = run_selection(executor, dataset, options)
        write_prepared_directory(run.workspace.result, executor.table_plan, dataset, pool)
        return run.publish_result()
