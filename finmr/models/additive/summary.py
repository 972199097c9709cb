"""The additive model's curves and pair tables, as summary.json holds them."""

from typing import Any

import numpy as np

from finmr.encoding.bins import BinnedFeature
from finmr.encoding.features import OTHER_LABEL
from finmr.models.additive.structure import AdditiveFit, compute_centred_tables
from finmr.models.training_data import TrainingData, TrainingFeature


def summarize_terms(data: TrainingData, fit: AdditiveFit) -> dict[str, Any]:
    """Effects are in log odds. Rare levels are averaged, so that none is named."""
    assert fit.state.errors is not None
    (intercept, tables), errors = compute_centred_tables(data, fit), fit.state.errors
    curves, pairs, pair_tables = {}, [], []
    for term, table, error in zip(
        fit.solver.terms, tables, fit.solver.split_cells(errors), strict=True
    ):
        features = [data.features[index] for index in term.feature_indices]
        if not term.bin_by_code:
            curves[features[0].binned.name] = _summarize_curve(data, features[0], table, error)
            continue
        # Bin 0 of each side holds the rare codes, which have no effect.
        row_labels, column_labels = (
            _label_side(feature.binned, bins)[1:]
            for feature, bins in zip(features, term.bin_by_code, strict=True)
        )
        effects = table.reshape(len(row_labels) + 1, -1)[1:, 1:].round(4).tolist()
        pairs.append([feature.binned.name for feature in features])
        pair_tables.append({"rows": row_labels, "columns": column_labels, "effects": effects})
    return {"intercept": intercept, "curves": curves, "pairs": pairs, "pair_tables": pair_tables}


def _summarize_curve(
    data: TrainingData, feature: TrainingFeature, effects: np.ndarray, errors: np.ndarray
) -> dict[str, Any]:
    weights = feature.counts.sum_weights(data.partitions).sum(0)
    fractions, source = weights / weights.sum(), feature.binned.feature
    fine = BinnedFeature.from_edges(source, source.fine_edges, feature.binned.rare_level_count)
    totals, effect_sums, error_sums = fine.sum_by_bin(fractions * [effects**0, effects, errors])
    return {
        "deviation": float(np.sqrt(fractions @ (effects - fractions @ effects) ** 2)),
        "level_count": len(source.levels),
        "bins": [
            {
                "label": label,
                "type": bin_type,
                "fraction": round(totals[index], 6),
                "effect": round(effect_sums[index] / totals[index], 4),
                "standard_error": round(error_sums[index] / totals[index], 4),
            }
            for index, (label, bin_type) in enumerate(
                zip(fine.format_bin_labels(), fine.list_bin_types(), strict=True)
            )
            if totals[index]
        ],
    }


def _label_side(binned: BinnedFeature, bin_by_code: np.ndarray) -> list[str]:
    side = BinnedFeature(binned.feature, bin_by_code, rare_level_count=binned.rare_level_count)
    return [OTHER_LABEL, *side.format_bin_labels()[1:]]
