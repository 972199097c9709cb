"""The part of summary.json that describes the input, its rows and the options."""

import zlib
from dataclasses import asdict, replace
from datetime import UTC, datetime

from finmr.driver.options import Options
from finmr.driver.stages.preparation import PreparedDataset
from finmr.driver.summaries.periods import summarize_vintages
from finmr.encoding.encoded_batch import EncodedBatch
from finmr.encoding.features import format_value
from finmr.encoding.levels import merge_canonical_forms
from finmr.encoding.plan import EncodingPlan
from finmr.encoding.split import PARTITIONS_BY_NAME, REPEATED_TEST_ROW
from finmr.runs.directory import RUN_FORMAT_VERSION
from finmr.runs.summary import DataSummary, GroupEntry, WaterfallStep
from finmr.selection.procedure import SelectionResult
from finmr.support.version import __version__


def summarize_data(
    dataset: PreparedDataset,
    selection: SelectionResult,
    options: Options,
    sample: EncodedBatch | None,
) -> DataSummary:
    """`sample` is the weighted sample of the encoded rows, if the run drew one."""
    plan = dataset.plan
    population = replace(options.population, as_of=_format_time(plan, plan.row_filter.as_of))
    option_values = asdict(options)
    del option_values["cluster"]  # it can hold secrets
    # spec.toml has the features' settings. The checksum shows `runs compare` that they differ.
    if feature_specs := option_values.pop("features"):
        checksum = zlib.crc32(repr(sorted(feature_specs.items())).encode())
        option_values["features_checksum"] = f"{checksum:08x}"
    option_values |= option_values.pop("scaling")
    target, profile, audit = dataset.plan.target, dataset.profile, dataset.profile.audit
    weights = selection.measures[0].counts.weights.sum(2)
    train, validation, test = (
        int(selection.row_counts[list(p)].sum()) for p in PARTITIONS_BY_NAME.values()
    )
    return {
        "format_version": RUN_FORMAT_VERSION,
        "finmr_version": __version__,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "inputs": [{"name": f.name, "bytes": f.size, "is_test": f.is_test} for f in dataset.files],
        "fingerprint": f"{profile.digest:016x}",
        "options": option_values,
        "target": target.name,
        "positive": target.event_label,
        "positive_labels": list(target.event_labels),
        "negative": target.non_event_label,
        "labels": merge_canonical_forms(profile.label_counts),
        "rows": {
            "read": audit.read_count,
            "train": train,
            "validation": validation,
            "test": test,
            "rejected": audit.rejected_count,
            "excluded": audit.excluded_count,
        },
        "rejected": audit.rejected_counts,
        "excluded": audit.excluded_counts,
        "waterfall": _build_waterfall(dataset),
        "population": asdict(population),
        "event_rule": dataset.event_rule,
        "group": _summarize_group(dataset),
        "vintages": summarize_vintages(plan.time_schema, sample, selection.row_counts)
        if plan.time_schema and sample
        else None,
        "risk_share": {
            name: weights[list(partitions), 1].sum() / weights[list(partitions)].sum()
            for name, partitions in PARTITIONS_BY_NAME.items()
        },
        "test_from": _format_time(plan, plan.split.first_test_time),
    }


def _format_time(plan: EncodingPlan, time: float | None) -> str | None:
    return format_value(plan.time_schema, time) if plan.time_schema and time is not None else None


def _build_waterfall(dataset: PreparedDataset) -> list[WaterfallStep]:
    """The steps that removed rows, in the order in which they apply. The reader's come first."""
    audit, row_filter = dataset.profile.audit, dataset.plan.row_filter
    later_reasons = [*row_filter.list_reasons(dataset.profile.sample.columns), REPEATED_TEST_ROW]
    counts = audit.rejected_counts | audit.excluded_counts
    steps: list[WaterfallStep] = []
    remaining_count = audit.read_count
    for reason in [*sorted(counts.keys() - later_reasons), *later_reasons]:
        if row_count := counts.get(reason):
            remaining_count -= row_count
            steps.append(
                {
                    "reason": reason,
                    "type": "excluded" if reason in audit.excluded_counts else "rejected",
                    "row_count": row_count,
                    "remaining_count": remaining_count,
                }
            )
    return steps


def _summarize_group(dataset: PreparedDataset) -> GroupEntry | None:
    if (column := dataset.plan.split.group_column) is None:
        return None
    overlap = dataset.group_overlap
    return {
        "column": column,
        "group_count": overlap.key_count if overlap else None,
        "shared_group_count": overlap.shared_key_count if overlap else None,
        "shared_test_row_count": overlap.shared_test_row_count if overlap else None,
    }
