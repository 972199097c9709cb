"""Virtual environments for the peers that cannot be installed on Python 3.15."""

import os
import subprocess
import sys
from pathlib import Path

CACHE_DIRECTORY = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "finmr"
ISOLATED_PEER_REQUIREMENTS = {
    "catboost": ["catboost>=1.2.10", "pandas>=3.1.2", "pyarrow>=27.0.0"],
    "optbinning": ["optbinning>=1.1.0", "pandas>=3.1.2", "pyarrow>=27.0.0"],
}
OLDER_INTERPRETERS = ["python3.14", "python3.13"]


def prepare_interpreter(peer: str, base_interpreter: str | None = None) -> Path:
    """Return the interpreter that runs `peer`, and install its environment on first use."""
    requirements = ISOLATED_PEER_REQUIREMENTS.get(peer)
    if requirements is None:
        return Path(sys.executable)
    directory = CACHE_DIRECTORY / "peers" / peer
    interpreter, marker_file = directory / "bin" / "python", directory / "requirements.txt"
    expected_text = "\n".join(requirements)
    if interpreter.exists() and marker_file.exists() and marker_file.read_text() == expected_text:
        return interpreter

    base_interpreter = base_interpreter or find_older_interpreter(peer)
    print(f"Installing {peer} with {base_interpreter} in {directory}", file=sys.stderr)
    try:
        subprocess.run([base_interpreter, "-m", "venv", "--clear", directory], check=True)
        subprocess.run([interpreter, "-m", "pip", "install", "--quiet", *requirements], check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise SystemExit(f"Installing {peer} failed: {error}") from error
    marker_file.write_text(expected_text)
    return interpreter


def find_older_interpreter(peer: str) -> str:
    for command in OLDER_INTERPRETERS:
        # Run it, because pyenv puts a shim on PATH even for a version that is not enabled.
        if subprocess.getstatusoutput(f"{command} --version")[0] == 0:
            return command
    raise SystemExit(
        f"{peer} cannot be installed on Python 3.15, and PATH has neither "
        f"{' nor '.join(OLDER_INTERPRETERS)}. Install Python 3.14, give its path with "
        "--peer-python, or select other peers with --peers."
    )
