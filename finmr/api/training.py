"""`finmr.run`: the main job from Python."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import fields
from numbers import Integral
from typing import Any

from finmr.api.inputs import attach_weights, convert_table_argument
from finmr.api.runs import Run, load
from finmr.driver.engines.base import ProgressCallback
from finmr.driver.options import Options
from finmr.driver.pipeline import run_pipeline
from finmr.driver.run_context import RunRequest
from finmr.driver.specification import build_options
from finmr.driver.stages.preparation import TEST_FRAME_NAME
from finmr.support.errors import FinmrError

_STRING_OPTIONS = "weight", "time_column", "group", "test_from", "as_of"
_LIST_OPTIONS = [field.name for field in fields(Options) if field.type == tuple[str, ...]]


def run(
    table_or_path: Any,
    target: str | int | None = None,
    *,
    spec: str | os.PathLike[str] | None = None,
    output: str | os.PathLike[str] | None = None,
    resume: bool = False,
    database: str | os.PathLike[str] | None = None,
    progress: ProgressCallback = lambda line: None,
    **options: Any,
) -> Run:
    """Select features, train and compare the models, and write a run directory.

    Parameters
    ----------
    table_or_path : a pandas or polars DataFrame, an Arrow table, or one or more paths,
        directories or globs.
    target : the column of labels. It may come from `spec`, the path of a spec.toml.
    output : the run directory, which must not exist. By default it is a new one under `runs/`.
    progress : called with a line of text after each stage, for example `print`.
    **options : those of `finmr run`, such as `positive="bad"`, `drop=["id"]` or
        `max_features=10`. `special` and `monotone` also take a dict by column. The file's format
        goes in `reading=finmr.ReadOptions(...)`. With a frame,
        `weight` may also be a Series or an array.

    Raises
    ------
    TypeError : for a table of any other type.
    FinmrError : for bad input, with its cause and location. Nothing is written then.
    """
    data = convert_table_argument(table_or_path, "table_or_path")
    if isinstance(data, tuple) and not data:
        raise FinmrError("table_or_path is empty. Give at least one path.")
    test_frame = None
    if options.get("test") is not None:
        options["test"] = convert_table_argument(options["test"], "test")
        if not isinstance(options["test"], tuple):
            test_frame, options["test"] = options["test"], TEST_FRAME_NAME
    if not isinstance(options.get("weight"), str | Integral | None):
        data, options["weight"] = attach_weights(data, options["weight"])
    options |= {
        name: str(options[name]) for name in _STRING_OPTIONS if options.get(name) is not None
    }
    if isinstance(options.get("benchmark"), os.PathLike):
        options["benchmark"] = os.fspath(options["benchmark"])
    options |= {
        name: _convert_to_strings(options[name]) for name in _LIST_OPTIONS if name in options
    }
    run_options = build_options(
        options if target is None else options | {"target": str(target)}, spec
    )
    request = RunRequest(data, run_options, output, resume, database, progress, test_frame)
    return load(run_pipeline(request))


def _convert_to_strings(value: Any) -> tuple[str, ...]:
    if isinstance(value, Mapping):
        return tuple(f"{key}={','.join(_convert_to_strings(x))}" for key, x in value.items())
    is_collection = isinstance(value, Iterable) and not isinstance(value, str)
    return () if value is None else tuple(map(str, value if is_collection else [value]))
