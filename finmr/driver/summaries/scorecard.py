"""The evidence for each bin of the scorecard, on the rows of the final fit and on the test rows."""

import numpy as np

from finmr.driver.stages.evaluation import EvaluatedModel
from finmr.encoding.split import TEST
from finmr.export.scorecard import compute_bin_points
from finmr.runs.summary import ScorecardBinEntry


def summarize_bins(evaluated: EvaluatedModel) -> dict[str, list[ScorecardBinEntry]]:
    """Ranges in order, categories from the safest, then special and missing values."""
    data, entries = evaluated.data, {}
    points_by_feature = compute_bin_points(evaluated.model, evaluated.model.scaling)
    for feature, table, woe, points in zip(
        data.features, data.bin_tables, data.woe_by_bin, points_by_feature, strict=True
    ):
        binned, fractions = feature.binned, table / table.sum(1, keepdims=True)
        test_table = binned.sum_by_bin(feature.counts.sum_weights([TEST]))
        members, types = binned.list_bin_members(), binned.list_bin_types()
        categories = [i for i in np.argsort(woe, kind="stable") if types[i] == "categories"]
        order = dict.fromkeys([*binned.interval_bins, *categories, *reversed(range(len(types)))])
        entries[binned.name] = [
            ScorecardBinEntry(
                label="; ".join(members[index]),
                members=members[index],
                type=types[index],
                row_count=_convert_count(table[:, index].sum()),
                event_count=_convert_count(table[1, index]),
                test_row_count=_convert_count(test_table[:, index].sum()),
                test_event_count=_convert_count(test_table[1, index]),
                woe=woe[index],
                iv=(fractions[1, index] - fractions[0, index]) * woe[index] + 0.0,
                points=_convert_count(points[index]),
            )
            for index in order
        ]
    return entries


def _convert_count(value: float) -> float:
    """A whole number is written without a decimal point."""
    return int(value) if value % 1 == 0 else float(value)
