"""The query's terms, and its outputs: those of `finmr predict`."""

from collections.abc import Sequence

from finmr.export.sql.builder import QueryBuilder, format_case
from finmr.export.sql.features import SqlFeature
from finmr.export.terms import CUTOFF_TOLERANCE, get_linear_predictor, list_grade_bounds, list_pairs
from finmr.models.linear import LinearPredictor
from finmr.scoring.calibrated_model import CalibratedModel
from finmr.scoring.outputs import ScoreOutputs, compute_points_coefficients
from finmr.scoring.reasons import MIN_REASON_CONTRIBUTION, format_reason, list_term_names


def build_scoring_query(
    builder: QueryBuilder,
    model: CalibratedModel,
    table: str,
    keep: Sequence[str],
    outputs: ScoreOutputs,
) -> str:
    """A query of `table` that gives the columns of `finmr predict`."""
    names = outputs.list_columns(model, keep)
    format_float, quote_text = builder.dialect.format_float, builder.dialect.quote_text
    predictor, calibration = get_linear_predictor(model, "SQL"), model.calibration

    columns = [builder.define_column(name) for name in keep]
    features = [SqlFeature(builder, feature) for feature in model.features]
    terms = _define_terms(builder, model, predictor, features)
    score = builder.define_variable(
        "score", " + ".join([format_float(predictor.intercept), *terms])
    )
    log_odds = f"{format_float(calibration.offset)} + {format_float(calibration.slope)} * {score}"
    log_odds = builder.define_variable("log_odds", log_odds)
    limits = [(f"{log_odds} < -700", "700"), (f"{log_odds} > 700", "-700")]
    probability = f"1 / (1 + EXP({format_case(limits, f'-{log_odds}')}))"
    if calibration.min_probability:
        floor = format_float(calibration.min_probability)
        unfloored = builder.define_variable("probability", probability)
        probability = format_case([(f"{unfloored} < {floor}", floor)], unfloored)
    probability = builder.define_variable("probability", probability)

    cutoff = format_float(model.cutoff * (1 - CUTOFF_TOLERANCE))
    labels = [
        (f"{probability} >= {cutoff}", quote_text(model.target.event_label)),
        (f"{probability} < {cutoff}", quote_text(model.target.non_event_label)),
    ]
    columns += [format_case(labels), probability]
    if outputs.points:
        offset, slope = map(format_float, compute_points_coefficients(model))
        columns.append(f"{offset} + {slope} * {score}")
    if outputs.grades:
        grades = [
            (f"{probability} <= {format_float(bound)}", quote_text(name))
            for bound, name in list_grade_bounds(model)
        ]
        columns.append(format_case(grades))
    if outputs.reason_count:
        ranked = _define_reasons(builder, terms, score, outputs.reason_count)
        columns += _format_reason_columns(builder, model, features, ranked)
    return builder.build_query(table, dict(zip(names, columns, strict=True)))


def _define_terms(
    builder: QueryBuilder,
    model: CalibratedModel,
    predictor: LinearPredictor,
    features: Sequence[SqlFeature],
) -> list[str]:
    """One variable for each row of `predictor.compute_contributions`."""
    format_float, expressions = builder.dialect.format_float, []
    for index, (feature, sql_feature) in enumerate(zip(model.features, features, strict=True)):
        entries = list(map(format_float, predictor.effects[index].tolist()))
        if predictor.slopes[index] and (scale := feature.standardization):
            value, low, high = sql_feature.value, format_float(scale.low), format_float(scale.high)
            clipped = format_case(
                [(f"{value} < {low}", low), (f"{value} > {high}", high)], str(value)
            )
            line = f"({clipped} - {format_float(scale.mean)}) / {format_float(scale.deviation)}"
            line = builder.define_variable(
                "line", f"{format_float(predictor.slopes[index])} * ({line})"
            )
            start = feature.first_interval_code
            entries[start:] = [f"{entry} + {line}" for entry in entries[start:]]
        expressions.append(sql_feature.build_lookup(entries, is_strict=True))
    for pair in list_pairs(predictor):
        row, column = (
            builder.define_variable(
                "bin", features[index].build_lookup(list(map(str, bins.tolist())))
            )
            for index, bins in zip(pair.features, pair.bin_by_code, strict=True)
        )
        cell = builder.define_variable("pair_cell", f"{row} * {pair.table.shape[1]} + {column}")
        entries = list(map(format_float, pair.table.ravel().tolist()))
        expressions.append(_format_index_lookup(cell, entries))
    float_type = builder.dialect.FLOAT_TYPE
    return [builder.define_variable("term", f"CAST({sql} AS {float_type})") for sql in expressions]


def _define_reasons(
    builder: QueryBuilder, terms: Sequence[str], score: str, reason_count: int
) -> list[str]:
    """`rank_reasons` in SQL, but with 0 for no reason and n for term n - 1."""
    dialect, ranked = builder.dialect, []
    for _ in range(reason_count):
        candidates = [dialect.format_float(MIN_REASON_CONTRIBUTION), *terms]
        largest = builder.define_variable("largest", f"{dialect.GREATEST}({', '.join(candidates)})")
        branches = [(f"{largest} = {sql}", str(index)) for index, sql in enumerate(candidates)]
        ranked.append(
            builder.define_variable(
                "reason", format_case([(f"{score} IS NULL", "NULL"), *branches])
            )
        )
        if len(ranked) < reason_count:
            terms = [
                builder.define_variable(
                    "term", f"CASE WHEN {ranked[-1]} = {n} THEN 0 ELSE {term} END"
                )
                for n, term in enumerate(terms, 1)
            ]
    return ranked


def _format_reason_columns(
    builder: QueryBuilder, model: CalibratedModel, features: Sequence[SqlFeature], ranked: list[str]
) -> list[str]:
    quote_text = builder.dialect.quote_text
    tables = [list(map(quote_text, list_term_names(model)))]
    if model.reason_names is not None:
        labels = []
        for index, (binned, feature) in enumerate(
            zip(model.binned_features, features, strict=True)
        ):
            texts = [quote_text(format_reason(model, index, [b])) for b in range(binned.bin_count)]
            entries = [texts[bin_index] for bin_index in binned.bin_by_code.tolist()]
            labels.append(builder.define_variable("label", feature.build_lookup(entries)))
        tables.append(
            [" || ' & ' || ".join(labels[i] for i in term) for term in model.term_features]
        )
    return [_format_index_lookup(reason, ["''", *table]) for table in tables for reason in ranked]


def _format_index_lookup(index: str, entries: Sequence[str]) -> str:
    return format_case(((str(n), entry) for n, entry in enumerate(entries)), operand=index)
