import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import finmr

SCRIPT = """
import numpy as np
from finmr import D1NNClassifier, RatingKNN, WeightedDecisionJungle
from finmr.estimators.jungle import binning

print(binning.__file__)
print(binning.bin_features(np.array([[7.0], [5.0]]), np.arange(2), 1).codes.ravel())
"""


@pytest.mark.slow
def test_kernels_run_without_a_writable_cache_directory(tmp_path):
    package = tmp_path / "finmr"
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(finmr.__file__).parent, package, ignore=ignore)
    # Permissions do not restrict root, so a file takes the path of each cache directory.
    for init_file in list(package.rglob("__init__.py")):
        init_file.with_name("__pycache__").touch()
    home = tmp_path / "home"
    home.touch()
    environment = os.environ | {"HOME": str(home), "PYTHONPATH": str(tmp_path)}
    for name in "NUMBA_CACHE_DIR", "XDG_CACHE_HOME":
        environment.pop(name, None)
    output = subprocess.check_output(
        [sys.executable, "-c", SCRIPT], cwd=tmp_path, env=environment, text=True
    )
    assert output.splitlines() == [str(package / "estimators/jungle/binning.py"), "[2 1]"]
