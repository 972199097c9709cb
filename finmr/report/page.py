"""Render a run's summary, or a validation, as one self-contained page."""

import base64
import hashlib
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from importlib.resources import files
from pathlib import Path, PurePath
from typing import Any, cast

from jinja2 import Environment, FileSystemBytecodeCache, PackageLoader, StrictUndefined
from jinja2.bccache import Bucket
from markupsafe import Markup

from finmr.report import assessments, figures, formatting
from finmr.report.charts import sparklines
from finmr.runs.summary import RunSummary, group_exclusions
from finmr.spec.exclusions import SAFEGUARD_REASONS, DropReason


def render_report(summary: assessments.Summary) -> str:
    """`summary` is summary.json, from `finmr run` or `finmr select`. Save the page as UTF-8."""
    has_models = "models" in summary
    return _render_page(
        "report.html",
        summary,
        features_by_name={feature["name"]: feature for feature in summary["features"]},
        excluded_by_reason=group_exclusions(cast(RunSummary, summary)),
        safeguard_reasons=SAFEGUARD_REASONS,
        DropReason=DropReason,
        assessment=assessments.ModelAssessment.from_summary(summary) if has_models else None,
        stability_warnings=assessments.list_stability_warnings(summary) if has_models else [],
        small_sample_warning=assessments.format_small_sample_warning(summary) if has_models else "",
        default_metrics=summary["models"][summary["default_model"]] if has_models else None,
    )


def render_validation_report(validation: Mapping[str, Any]) -> str:
    """`validation` is validation.json."""
    return _render_page("validation.html", validation)


def _render_page(template: str, content: Mapping[str, Any], **variables: Any) -> str:
    style = files(__package__).joinpath("templates/report.css").read_text("utf-8")
    style_hash = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    page = _get_environment().get_template(template)
    return page.render(content, style=Markup(style), style_hash=style_hash, **variables)


class _OptionalBytecodeCache(FileSystemBytecodeCache):
    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):  # the installation directory may be read-only
            super().dump_bytecode(bucket)


@cache
def _get_environment() -> Environment:
    # Compiling the templates takes longer than rendering them, so cache their bytecode.
    cache_directory = Path(__file__).with_name("__pycache__")
    environment = Environment(
        bytecode_cache=_OptionalBytecodeCache(str(cache_directory)),
        loader=PackageLoader("finmr.report"),
        autoescape=True,
        undefined=StrictUndefined,
        lstrip_blocks=True,
    )
    environment.globals.update(sparklines=sparklines, figures=figures)
    environment.filters.update(
        format_decimal=formatting.format_decimal,
        format_count=formatting.format_count,
        format_percent=formatting.format_percent,
        format_points=formatting.format_points,
        format_p_value=formatting.format_p_value,
        find_max_event_rate=figures.find_max_event_rate,
        find_max_effect=figures.find_max_effect,
        format_quantity=formatting.format_quantity,
        format_model_title=formatting.format_model_title,
        format_model_list=formatting.format_model_list,
        classify_selection_cost=assessments.classify_selection_cost,
        get_file_name=lambda path: PurePath(path).name,
    )
    return environment
