#!/usr/bin/env bash
# Run the whole pipeline: scripts/run_pipeline.sh DATA --target COL [options of `finmr run`]
# With no arguments it runs on the sample. If finmr is not on PATH, it is installed in .venv.
set -euo pipefail

# shellcheck source=scripts/venv.sh
source "$(dirname "${BASH_SOURCE[0]}")/venv.sh"
if (($# == 0)); then
    set -- "$project_directory/sample_data/german_credit.csv" --target creditability
fi

if ! finmr_path=$(command -v finmr); then
    # shellcheck disable=SC2119  # No extras are needed.
    install_finmr
elif [[ $finmr_path -ef $venv_directory/bin/finmr ]]; then
    check_venv
fi
exec finmr run "$@"
