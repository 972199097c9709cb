import subprocess
import sys

PRINT_MODULES_AFTER_HELP = """
import sys
from finmr.cli.main import finmr

def print_help(command, arguments):
    finmr.main([*arguments, "--help"], standalone_mode=False)
    for name, subcommand in getattr(command, "commands", {}).items():
        print_help(subcommand, [*arguments, name])

print_help(finmr, [])
print(*sys.modules, file=sys.stderr)
"""


def test_help_of_every_command_imports_no_heavy_library():
    process = subprocess.run(
        [sys.executable, "-c", PRINT_MODULES_AFTER_HELP], capture_output=True, text=True, check=True
    )
    assert "portfolio retrain [OPTIONS]" in process.stdout
    heavy_libraries = {"numpy", "pandas", "pyarrow", "scipy", "sklearn", "numba", "mrjob", "rich"}
    assert heavy_libraries & set(process.stderr.split()) == set()
