import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import finmr
from finmr import FinmrError

STORED_RUN = Path(__file__).parent.parent / "fixtures" / "run-v1"


def test_model_files_with_customer_rows_are_readable_only_by_the_owner(full_run):
    for name in "d1nn", "knn":
        assert (full_run.folder / f"models/{name}.json").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("model", ["lr", "svm", "d1nn", "jungle", "knn"])
def test_format_1_run_gives_its_recorded_scores(sample_data, model):
    expected = json.loads((STORED_RUN / "expected.json").read_text())[model]
    loans = pd.read_csv(sample_data / "german_credit.csv")[: len(expected)]
    np.testing.assert_allclose(
        finmr.load(STORED_RUN).predict(loans, model)["probability"], expected, rtol=1e-6
    )


@pytest.mark.parametrize("name", ["summary.json", "models/lr.json"])
@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda data: data[: len(data) // 2], "is damaged"),
        (lambda data: b"cos\nsystem\n(S'true'\ntR.", "is damaged"),
        (
            lambda data: json.dumps({**json.loads(data), "format_version": 99}).encode(),
            "Upgrade finmr",
        ),
    ],
)
def test_corrupt_or_newer_file_is_refused(tmp_path, name, corrupt, message):
    directory = shutil.copytree(STORED_RUN, tmp_path / "run")
    (directory / name).write_bytes(corrupt((directory / name).read_bytes()))
    with pytest.raises(FinmrError, match=message):
        finmr.load(directory).get_model("lr")


def test_checksum_detects_a_modified_model(tmp_path):
    path = shutil.copytree(STORED_RUN, tmp_path / "run") / "models/lr.json"
    path.write_bytes(path.read_bytes().replace(b'"cutoff":0.', b'"cutoff":1.'))
    with pytest.raises(FinmrError, match="checksum"):
        finmr.load(tmp_path / "run").get_model("lr")
