import html
import json
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from finmr.report.page import render_report


def render_text(summary, section=None):
    page = render_report(summary)
    if section:
        page = re.search(f'<section id="{section}">(.*?)</section>', page, re.S)[1]
    return " ".join(html.unescape(re.sub("<[^>]*>", "", page.replace("<td", " <td"))).split())


def render_section_ids(summary):
    return re.findall(r'<(?:section|aside)[^>]* id="(\w+)"', render_report(summary))


def test_sections_are_ordered_with_the_warning_first(summary, markup_summary):
    assert " ".join(render_section_ids(summary)) == (
        "summary data selection models scorecard additive strategy importance stability jungle jobs"
    )
    assert render_section_ids(markup_summary)[0] == "suspicious"
    assert markup_summary["drop_suspicious"] in render_text(markup_summary)


def test_each_model_row_shows_its_metrics(summary):
    text = render_text(summary, "models")
    for model in summary["models"].values():
        assert "{auc:.3f} {auc_interval[0]:.3f} to {auc_interval[1]:.3f}".format(**model) in text
        assert "{gini:.3f} {ks:.3f} {average_precision:.3f} {brier:.4f}".format(**model) in text
        assert (
            "Non-event {0[0]:.0f} {0[1]:.0f} Event {1[0]:.0f} {1[1]:.0f}".format(
                *model["confusion"]
            )
            in text
        )


def test_summary_compares_the_default_model_with_the_others(summary):
    summary.update(default_model="lr")
    for name, model in summary["models"].items():
        intervals = {"jungle": (0.1, 0.2), "svm": (-0.1, 0.1), "knn": (-0.1, 0.1)}
        model["auc_lead_interval"] = intervals.get(name, (-0.2, -0.1))
    text = render_text(summary, "summary")
    assert "regression does not differ significantly from the linear SVM or kNN." in text
    assert "the decision jungle performed significantly better" in text
    assert "than chance" not in text
    assert "sample" not in text
    for model in summary["models"].values():
        model["auc_interval"][0] = 0.49
    assert "No model is significantly better than chance" in render_text(summary, "summary")


@pytest.mark.parametrize(
    ("cost", "expected"),
    [
        (0.03, "cost logistic regression 0.030"),
        (-0.03, "gained logistic"),
        (0.01, "no significant"),
    ],
)
def test_selection_cost_is_tested_against_its_standard_error(summary, cost, expected):
    summary["all_features"] = {
        "features": 9,
        "models": {
            "lr": {
                "auc": 0.8,
                "cost": cost,
                "cost_error": 0.01,
                "cost_interval": [cost - 0.02, cost + 0.02],
            }
        },
    }
    assert expected in render_text(summary, "summary")


def test_sample_sizes_are_stated(summary):
    summary["models"]["knn"]["training_rows"] = 500
    summary["evaluation"]["test_rows"] = 150
    assert (
        "kNN used a sample of 500. Every model was scored on the same sample of 150"
        in render_text(summary)
    )


def test_stability_is_assessed_only_for_a_separate_or_later_test_set(summary, markup_summary):
    assert "does not measure stability over time" in render_text(summary, "summary")
    assert "out of time" in render_text(markup_summary, "summary")
    assert all(
        period["period"] in render_text(markup_summary, "stability")
        for period in markup_summary["periods"]
    )
    summary["options"]["test"] = ["later.csv"]
    summary["models"][summary["best_model"]]["validation_auc"] = 0.99
    summary["stability"]["has_auc_decreased"] = True
    summary["drift"]["feature_levels"]["debt"] = "large shift"
    assert re.search(
        "AUC fell from 0.990.* debt had a large shift", render_text(summary, "summary")
    )


def test_periods_of_one_class_have_no_auc(markup_summary):
    periods = [period | {"auc": None, "auc_interval": None} for period in markup_summary["periods"]]
    assert "one class only" in render_text(markup_summary | {"periods": periods}, "stability")


def test_the_linear_scorecard_gives_points_per_unit(markup_summary):
    assert "for each unit above" in render_text(markup_summary, "scorecard")


@pytest.mark.parametrize(("column_count", "model"), [(1, "svm"), (200, "lr")])
def test_every_noise_column_is_listed(compute_summary, column_count, model):
    rng = np.random.default_rng(1)
    table = pd.DataFrame(rng.integers(3, size=(300, column_count))).add_prefix("c")
    summary = compute_summary(table.assign(y=rng.integers(2, size=300)), "y", models=[model])
    assert set(re.findall(r"\bc\d+\b", render_text(summary))) == set(table.columns)
    assert ("scorecard" in render_section_ids(summary)) == (model == "lr")


def test_selection_report_omits_the_model_sections(run_finmr, loans_csv, tmp_path):
    run_finmr("select", loans_csv, "--target", "default", "-o", tmp_path / "run")
    summary = json.loads((tmp_path / "run" / "summary.json").read_bytes())
    assert " ".join(render_section_ids(summary)) == "summary data selection bins jobs"


def test_rendering_imports_no_heavy_library(full_run):
    code = """
import json, sys
from finmr.report.page import render_report
render_report(json.load(open(sys.argv[1])))
print({"pandas", "scipy", "sklearn", "numba", "vl_convert"} & set(sys.modules))
"""
    arguments = [sys.executable, "-c", code, full_run.folder / "summary.json"]
    assert subprocess.check_output(arguments, text=True) == "set()\n"
