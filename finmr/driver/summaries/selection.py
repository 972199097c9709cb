"""The part of summary.json that describes the features and their selection."""

import csv
import io
import shlex

import numpy as np

from finmr.encoding.bins import BinnedFeature
from finmr.encoding.features import MISSING_CODE, OTHER_CODE
from finmr.encoding.plan import EncodingPlan
from finmr.encoding.screening.protected import is_age_column
from finmr.encoding.split import TRAINING
from finmr.runs.summary import FeatureEntry, SelectionSummary, convert_exclusion_to_entry
from finmr.selection.information import InformationMeasures, rank_by_su
from finmr.selection.procedure import SelectionResult
from finmr.selection.woe import compute_information_value, compute_woe
from finmr.spec.exclusions import DropReason, Exclusion

# A feature is suspicious from three times the table's median IV, clipped to these bounds. The
# customary threshold of 0.5 is often exceeded by valid features such as arrears.
SUSPICIOUS_IV_BOUNDS = (1.0, 3.0)
# Over the size of the smaller class, this is about the largest IV that chance gives a feature.
_CHANCE_IV_FACTOR = 20
_MAX_REDUNDANCY_FEATURES = 30


def summarize_selection(
    plan: EncodingPlan, selection: SelectionResult, selected: list[str] | None = None
) -> SelectionSummary:
    """`selected` names the features that the models use. By default they are the search's."""
    names = [binned.name for binned in plan.features]
    searched = [names[index] for index in selection.order]
    selected = selected or searched
    exclusions = plan.exclusions | selection.exclusions
    exclusions |= dict.fromkeys(searched, Exclusion(DropReason.NO_AUC_GAIN))
    exclusions = {name: reason for name, reason in exclusions.items() if name not in selected}

    ranked, candidates = rank_by_su(selection.measures), selection.candidates
    features = [
        _summarize_feature(
            plan.features[index],
            selection.measures[index],
            index in candidates or names[index] in selected,
        )
        for index in ranked
    ]
    suspicious = _find_suspicious_features(
        features, selection.row_counts[list(TRAINING)].sum(0).min()
    )
    shown = [candidates.index(index) for index in ranked if index in candidates]
    shown, gains = shown[:_MAX_REDUNDANCY_FEATURES], selection.search.gains
    return {
        "selected": selected,
        "dropped": {name: str(exclusion) for name, exclusion in exclusions.items()},
        "drop_reasons": {name: convert_exclusion_to_entry(e) for name, e in exclusions.items()},
        "age_features": list(filter(is_age_column, selected)),
        "duration_features": [binned.name for binned in plan.features if binned.feature.duration],
        "search": [
            {"feature": name, "gain": gain, "r2": r2}
            for name, gain, r2 in zip(searched, gains, np.cumsum(gains), strict=True)
        ],
        "suspicious": suspicious,
        "drop_suspicious": _format_drop_option(suspicious) if suspicious else None,
        "features": features,
        "redundancy": {
            "features": [names[candidates[index]] for index in shown],
            "su": selection.search.pair_su[np.ix_(shown, shown)].round(4).tolist(),
        },
    }


def _find_suspicious_features(features: list[FeatureEntry], smaller_class_count: int) -> list[str]:
    iv_by_name = {feature["name"]: feature["iv"] or 0 for feature in features}
    threshold = np.clip(3 * np.median(list(iv_by_name.values())), *SUSPICIOUS_IV_BOUNDS)
    threshold += _CHANCE_IV_FACTOR / max(smaller_class_count, 1)
    return [name for name, iv in iv_by_name.items() if iv >= threshold]


def _format_drop_option(names: list[str]) -> str:
    """Quoted for a shell, whatever characters `names` hold."""
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(names)
    return f"--drop {shlex.quote(line.getvalue())}"


def _summarize_feature(
    binned: BinnedFeature, measures: InformationMeasures, with_bins: bool
) -> FeatureEntry:
    feature, code_weights = binned.feature, measures.counts.weights.sum((0, 1))
    string_weight = code_weights[OTHER_CODE : feature.first_special_code].sum()
    entry: FeatureEntry = {
        "name": feature.name,
        "kind": feature.type,
        "entropy": measures.entropy,
        "information_gain": measures.information_gain,
        "su": measures.su,
        "iv": None,
        "missing_share": code_weights[MISSING_CODE] / code_weights.sum(),
        "text_cells": 0 if feature.type == "category" else round(string_weight),
    }
    if with_bins:
        table = binned.sum_by_bin(measures.counts.sum_weights())
        woe = compute_woe(binned, measures.counts.compute_effective_counts())
        entry["iv"] = compute_information_value(table, woe)
        entry["bins"] = [
            {"bin": label, "share": total / table.sum(), "risk": events / total, "woe": bin_woe}
            for label, total, events, bin_woe in zip(
                binned.format_bin_labels(), table.sum(0), table[1], woe, strict=True
            )
            if total
        ]
    return entry
