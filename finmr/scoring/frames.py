"""Score a data frame or local files in this process, and return a pandas data frame."""

from collections.abc import Sequence

import pandas as pd
import pyarrow as pa

from finmr.encoding.audit import RowAudit
from finmr.scoring.batches import score_batch
from finmr.scoring.calibrated_model import CalibratedModel
from finmr.scoring.outputs import ScoreOutputs, parse_labels
from finmr.scoring.statistics import ScoringStatistics
from finmr.support.threads import get_cpu_count
from finmr.tables.batch import ColumnProjection
from finmr.tables.formats.frames import get_column_names, read_frame
from finmr.tables.names import find_column, find_column_indices
from finmr.tables.options import ReadOptions
from finmr.tables.table_reader import TableReader


def score_frame(
    model: CalibratedModel, frame: pd.DataFrame, keep: Sequence[str], outputs: ScoreOutputs
) -> pd.DataFrame:
    outputs.list_columns(model, keep)
    batch = read_frame(frame, ColumnProjection.from_schemas(model.input_schemas))
    table, statistics = score_batch(
        model, batch, RowAudit(batch.row_count), outputs, get_cpu_count()
    )
    scores = _convert_scores(model, table).set_axis(frame.index)
    kept = find_column_indices(get_column_names(frame), keep, "The data frame")
    for output_index, (name, input_index) in enumerate(kept.items()):
        label = frame.columns[input_index]
        label = name if isinstance(label, str) else label
        scores.insert(output_index, label, frame.iloc[:, input_index].array)
    if batch.row_count:
        scores.attrs["summary"] = statistics.build_summary(model)
    return scores


def score_paths(
    model: CalibratedModel,
    paths: Sequence[str],
    reading: ReadOptions,
    keep: Sequence[str],
    outputs: ScoreOutputs,
) -> pd.DataFrame:
    reader = TableReader(paths, reading, [schema.name for schema in model.input_schemas])
    kept = list(dict.fromkeys(find_column(reader.names, name) for name in keep))
    outputs.list_columns(model, kept)
    projection = ColumnProjection.from_schemas(model.input_schemas, kept)
    tables, total = [], ScoringStatistics()
    for located in reader.read_batches(projection, get_cpu_count()):
        audit = RowAudit.from_batch(located.batch, located.source, 0, {})
        table, statistics = score_batch(model, located.batch, audit, outputs, get_cpu_count())
        tables.append(table)
        total.merge_statistics(statistics)
    summary = total.build_summary(model)
    scores = _convert_scores(model, pa.concat_tables(tables))
    scores.attrs["summary"] = summary
    return scores


def _convert_scores(model: CalibratedModel, table: pa.Table) -> pd.DataFrame:
    scores = table.to_pandas()
    scores = scores.astype({name: str for name in scores if name not in ("probability", "points")})
    labels = model.target.non_event_label, model.target.event_label
    label_values = dict(zip(labels, parse_labels(model), strict=True))
    scores["prediction"] = scores["prediction"].map(label_values)
    return scores
