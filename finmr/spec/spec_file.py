"""spec.toml: the choices that shaped a scorecard, in a form that a modeller can edit."""

import difflib
import os
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, get_type_hints

import msgspec
lazy import tomlkit

from finmr.spec.features import DEFAULT_FEATURE_SPEC, FeatureSpec
from finmr.spec.scaling import ScorecardScaling
from finmr.support.errors import FinmrError

SPEC_FORMAT_VERSION = 1

# The options of `finmr run` that each table holds.
_OPTIONS_BY_TABLE = {
    "population": ("positive", "negative", "where", "outcome_window", "as_of", "test_from", "seed"),
    "columns": (
        "target",
        "weight",
        "time_column",
        "group",
        "drop",
        "use",
        "categorical",
        "numeric",
        "protected",
    ),
    "model": ("only_forced", "max_features", "max_bins", "delta", "eta", "transform", "l2"),
    "calibration": ("calibrate_to", "min_probability"),
    "decision": (
        "cutoff",
        "approval_rate",
        "master_scale",
        "exposure",
        "loss_rate",
        "margin",
        "segment",
    ),
}
_HEADER = """\
Edit this file, and pass it to `finmr run DATA --spec FILE`. Command-line options override it.

[model]          With only_forced = false, finmr may add features to those that are forced.
[calibration]    calibrate_to is the long-run event rate, and min_probability a floor.
[decision]       cutoff or approval_rate; master_scale; exposure, loss_rate and margin; segment.
[features.NAME]  Delete edges or groups to let finmr choose them.
  force, ban     Keep the feature on the scorecard, or out of every model.
  edges          Each bin includes its lower edge.
  groups         Each list is one bin, of levels, special values, "(missing)", "(other)" and at
                 most one range, such as "< 25". A level in no group counts as "(other)".
  special        Values that are binned separately from the ordered values.
  direction      The event rate's direction on the scorecard: "increasing", "decreasing", "none".
  monotone       As direction, for the additive model too.
  reason         The words for the feature in the text of a reason."""


def format_spec(options: Mapping[str, Any], features: Mapping[str, FeatureSpec]) -> str:
    """`options` holds the run's options by name."""
    document = tomlkit.document()
    for line in _HEADER.splitlines():
        document.add(tomlkit.comment(line))
    document["format_version"] = SPEC_FORMAT_VERSION
    for table, names in _OPTIONS_BY_TABLE.items():
        document[table] = {name: options[name] for name in names if options.get(name) is not None}
    document["scaling"] = options["scaling"]
    defaults = asdict(DEFAULT_FEATURE_SPEC)
    document["features"] = {
        name: {key: value for key, value in asdict(spec).items() if value != defaults[key]}
        for name, spec in features.items()
    }
    return tomlkit.dumps(document)


def read_spec(path: str | os.PathLike[str], options_type: type) -> dict[str, Any]:
    """The keyword arguments of the dataclass `options_type` that the file sets."""
    try:
        document = tomllib.loads(Path(path).read_text("utf-8-sig"))
        return _convert_document(document, get_type_hints(options_type))
    except (UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise FinmrError(f"{path} is not valid TOML in UTF-8: {error}.") from None
    except FinmrError as error:
        raise FinmrError(f"{path}: {error}") from None


def _convert_document(document: dict[str, Any], option_types: Mapping[str, Any]) -> dict[str, Any]:
    version = _convert_value(document.pop("format_version", 1), int, "format_version")
    if version > SPEC_FORMAT_VERSION:
        raise FinmrError(f"format_version is {version}. Upgrade finmr to read it.")
    _check_keys(document, [*_OPTIONS_BY_TABLE, "scaling", "features"], "")
    options: dict[str, Any] = {}
    for table, names in _OPTIONS_BY_TABLE.items():
        types = {name: option_types[name] for name in names if name in option_types}
        options |= _convert_table(document.get(table, {}), types, table)
    scaling = _convert_table(
        document.get("scaling", {}), get_type_hints(ScorecardScaling), "scaling"
    )
    options |= {"scaling": ScorecardScaling(**scaling), "features": {}}

    feature_types = {field.name: field.type for field in fields(FeatureSpec)} | {"ban": bool}
    for name, table in _convert_value(document.get("features", {}), dict, "features").items():
        values = _convert_table(table, feature_types, f"features.{name}")
        if values.pop("ban", False):
            options["drop"] = (*options.get("drop", ()), name)
            continue
        try:
            options["features"][name] = FeatureSpec(**values)
        except FinmrError as error:
            raise FinmrError(f"features.{name}.{error}") from None
    return options


def _convert_table(table: Any, types: Mapping[str, Any], name: str) -> dict[str, Any]:
    _check_keys(_convert_value(table, dict, name), types, f"{name}.")
    return {key: _convert_value(value, types[key], f"{name}.{key}") for key, value in table.items()}


def _convert_value(value: Any, value_type: Any, key: str) -> Any:
    """A number or date may stand for text, as in `special = [-8]` or `as_of = 2024-12-31`."""
    for candidate in value, _format_scalars(value):
        try:
            return msgspec.convert(candidate, value_type)
        except msgspec.ValidationError as error:
            cause = error
    raise FinmrError(f"{key} cannot be {value!r}: {cause}. See the comment at the top of the file.")


def _format_scalars(value: Any) -> Any:
    return list(map(_format_scalars, value)) if isinstance(value, list) else str(value)


def _check_keys(table: Mapping[str, Any], known: Collection[str], prefix: str) -> None:
    for key in table.keys() - set(known):
        matches = difflib.get_close_matches(key, known, 1)
        remedy = f"Did you mean {matches[0]}?" if matches else f"Use one of {', '.join(known)}."
        raise FinmrError(f"{prefix}{key} is not a known key. {remedy}")
