"""Write the files of a run directory."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import pyarrow as pa

from finmr.encoding.audit import RowAudit
from finmr.report.page import render_report
from finmr.runs.directory import (
    REJECTED_ROWS_FILE,
    REPORT_FILE,
    SPEC_FILE,
    SUMMARY_FILE,
    get_model_path,
)
from finmr.runs.model_file import save_model
from finmr.runs.summary import RunSummary
from finmr.scoring.calibrated_model import CalibratedModel
from finmr.support.codec import format_json_document
from finmr.support.files import write_atomically
from finmr.tables import arrays
from finmr.tables.writing import format_csv


def write_run_directory(
    directory: Path,
    summary: RunSummary,
    spec: str,
    models: Sequence[CalibratedModel],
    audit: RowAudit,
) -> None:
    text = format_json_document(summary)
    (directory / SUMMARY_FILE).write_bytes(text)
    (directory / REPORT_FILE).write_text(render_report(msgspec.json.decode(text)), "utf-8")
    (directory / SPEC_FILE).write_text(spec, "utf-8")
    for model in models:
        path = get_model_path(directory, model.name)
        path.parent.mkdir(exist_ok=True)
        save_model(model, path)
    if rejected_rows := audit.list_rejected_rows():
        columns = [arrays.make_string_array(map(str, c)) for c in zip(*rejected_rows, strict=True)]
        table = pa.Table.from_arrays(columns, ["file", "line", "reason"])
        with write_atomically(directory / REJECTED_ROWS_FILE) as temporary_path:
            temporary_path.write_bytes(format_csv(table, header=True))
