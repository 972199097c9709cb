"""Combine a spec file with the options, and describe a finished scorecard as a spec."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from finmr.driver.options import Options
from finmr.encoding.binning.edges import convert_threshold_to_edge
from finmr.encoding.bins import BinnedFeature
from finmr.encoding.plan import EncodingPlan
from finmr.models.training_data import TrainingData
from finmr.spec.features import DEFAULT_FEATURE_SPEC, Direction, FeatureSpec
from finmr.spec.spec_file import format_spec, read_spec
from finmr.support.errors import FinmrError
from finmr.tables.names import find_column

_ADDITIVE_OPTIONS = ("drop", "use")


def build_options(given: Mapping[str, Any], spec_path: str | os.PathLike[str] | None) -> Options:
    """`given` overrides the spec, except that its lists of columns add to the spec's."""
    values = read_spec(spec_path, Options) if spec_path else {}
    lists = {name: (*values.get(name, ()), *given.get(name, ())) for name in _ADDITIVE_OPTIONS}
    values |= {**given, **lists}
    if values.get("target") is None:
        raise FinmrError("Name the column of labels with --target, or give a --spec that has it.")
    return Options(**values)


def resolve_feature_specs(options: Options, names: Sequence[str]) -> dict[str, FeatureSpec]:
    """By exact column name, with --special, --monotone and --force applied."""
    specs: dict[str, FeatureSpec] = {}

    def update_spec(name: str, **changes: Any) -> None:
        specs[name] = replace(specs.get(name, DEFAULT_FEATURE_SPEC), **changes)

    for name, spec in options.features.items():
        try:
            specs[find_column(names, name)] = spec
        except FinmrError as error:
            raise FinmrError(f"The spec's table features.{name}: {error}") from None
    for text in options.special:
        column, _, values = text.rpartition("=")
        for name in [find_column(names, column)] if column else names:
            known = specs.get(name, DEFAULT_FEATURE_SPEC).special
            update_spec(
                name, special=(*known, *(x.strip() for x in values.split(",") if x.strip()))
            )
    for text in options.monotone:
        column, _, direction = text.rpartition("=")
        update_spec(find_column(names, column), monotone=direction.strip().lower())
    for name in options.force:
        update_spec(find_column(names, name), force=True)
    for name in options.drop:
        if name in options.force:
            raise FinmrError(f"{name!r} is named by both --force and --drop.")
        specs.pop(find_column(names, name), None)
    if options.only_forced and not any(spec.force for spec in specs.values()):
        raise FinmrError("model.only_forced is true, but no feature is forced. Set it to false.")
    return specs


def describe_run(options: Options, plan: EncodingPlan, scorecard: TrainingData | None) -> str:
    """The text of spec.toml. With it, a run on the same table gives the same `scorecard`."""
    planned = {binned.name for binned in plan.features}
    features = {name: spec for name, spec in plan.feature_specs.items() if name in planned}
    values = asdict(options) | {"target": plan.target.name, "positive": plan.target.event_labels}
    if scorecard:
        described = zip(
            scorecard.binned_features, scorecard.woe_by_bin, scorecard.feature_specs, strict=True
        )
        scorecard_specs = {
            binned.name: _describe_feature(binned, woe, spec) for binned, woe, spec in described
        }
        features = scorecard_specs | {
            name: spec for name, spec in features.items() if name not in scorecard_specs
        }
        values["only_forced"] = True
        # Other rows could suggest another type, such as numbers for a product code.
        for option, column_type in ("categorical", "category"), ("numeric", "number"):
            names = [b.name for b in scorecard.binned_features if b.feature.type == column_type]
            values[option] = list(dict.fromkeys([*values[option], *names]))
    return format_spec(values, features)


def _describe_feature(binned: BinnedFeature, woe: np.ndarray, spec: FeatureSpec) -> FeatureSpec:
    feature, members = binned.feature, binned.list_bin_members()
    spec = replace(spec, force=True, reason=spec.reason or binned.name)
    if not feature.has_intervals:
        return replace(
            spec, groups=tuple(tuple(members[i]) for i in np.argsort(woe, kind="stable"))
        )
    steps = np.diff(woe[binned.interval_bins])
    direction: Direction | None = None
    if steps.any() and (np.all(steps >= 0) or np.all(steps <= 0)):
        direction = "increasing" if steps.sum() > 0 else "decreasing"
    edges = map(convert_threshold_to_edge, binned.coarse_edges)
    return replace(
        spec,
        edges=tuple(int(edge) if edge % 1 == 0 and abs(edge) < 1e15 else edge for edge in edges),
        special=tuple(dict.fromkeys([*feature.special_values, *spec.special])),
        direction=direction,
    )
