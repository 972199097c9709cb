"""A deprecation must fail a test one release before the removal breaks users."""

import subprocess
import sys

import pytest

DEPRECATED_CALL = "import datetime; datetime.datetime.utcnow()"


def test_warning_is_error_in_test_process():
    with pytest.raises(DeprecationWarning, match="utcnow"):
        exec(DEPRECATED_CALL)


def test_warning_is_error_in_subprocess_unless_mrjob_causes_it():
    code = f"import mrjob.job; print('imported'); {DEPRECATED_CALL}"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (1, "imported\n")
    assert "DeprecationWarning: datetime.datetime.utcnow" in result.stderr
