#!/usr/bin/env bash
# Install finmr and its test tools in .venv, and run the tests in parallel. Arguments go to pytest:
# --slow adds the tests that need YARN, a browser or large tables, and -n0 runs one at a time.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

source scripts/venv.sh
install_finmr test
exec python -m pytest --numprocesses logical --maxprocesses 4 --dist loadgroup "$@"
