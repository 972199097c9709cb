# shellcheck shell=bash
# Functions that install finmr in the checkout's .venv. Source this file; do not run it.

project_directory=$(cd -P "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv_directory=$project_directory/.venv
min_python_version=$(sed -n 's/^python_requires = >=//p' "$project_directory/setup.cfg")

is_supported_python() {
    "$1" -c "import sys; sys.exit(sys.version_info < (${min_python_version/./, }))" 2>/dev/null
}

find_supported_python() {
    local python
    for python in python3 "python$min_python_version"; do
        if is_supported_python "$python"; then
            echo "$python"
            return
        fi
    done
    echo "finmr requires Python $min_python_version or later, but python3 is" \
        "$(python3 --version 2>/dev/null || echo 'not installed')." \
        "Install Python $min_python_version as python3 or python$min_python_version on PATH." >&2
    return 1
}

check_venv() {
    is_supported_python "$venv_directory/bin/python" && return
    echo "$venv_directory is stale: its interpreter is missing or older than Python" \
        "$min_python_version. Delete that directory and run this command again." >&2
    return 1
}

create_venv() {
    local python
    if [[ ! -e $venv_directory ]]; then
        python=$(find_supported_python) || return
        "$python" -m venv "$venv_directory" || {
            rm -rf "$venv_directory" # A partial environment would be reported as stale.
            return 1
        }
    fi
    check_venv
}

# install_finmr [EXTRA]...: install finmr with those extras, and put .venv first on PATH.
install_finmr() {
    local extra checksum marker_file is_outdated=false marker_files=("$venv_directory/installed-finmr")
    create_venv || return
    for extra in "$@"; do marker_files+=("$venv_directory/installed-finmr-$extra"); done
    # Run pip again only if the requirements have changed or the checkout has moved.
    checksum=$(cksum "$project_directory/setup.cfg")
    for marker_file in "${marker_files[@]}"; do
        grep -qsxF "$checksum" "$marker_file" || is_outdated=true
    done
    if $is_outdated; then
        local IFS=,
        "$venv_directory/bin/python" -m pip install --quiet \
            --editable "$project_directory${1:+[$*]}" || return
        tee "${marker_files[@]}" <<<"$checksum" >/dev/null
    fi
    export PATH=$venv_directory/bin:$PATH
}
