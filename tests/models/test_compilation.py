import os
import subprocess
import sys

import pytest

from finmr.support.threads import get_cpu_count

SCRIPT = """
import gc
from numba.core import event
from finmr.models.compilation import load_kernels
from finmr.models.registry import get_predictor_type

load_kernels(["d1nn", "knn"])
with event.install_recorder("numba:compile") as recorder:
    for name in "d1nn", "knn":
        get_predictor_type(name).run_kernels()
print(len(recorder.buffer), gc.isenabled())
"""


@pytest.mark.slow
@pytest.mark.skipif(get_cpu_count() == 1, reason="one core compiles in one process")
def test_another_process_compiles_the_later_models(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    output = subprocess.check_output([sys.executable, "-c", SCRIPT], env=environment, text=True)
    assert output == "0 True\n"
