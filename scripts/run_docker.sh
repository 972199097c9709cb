#!/usr/bin/env bash
# Run finmr on the Docker cluster, and copy the run directory back. See docs/cluster.md.
set -euo pipefail

project_directory=$(cd "$(dirname "$0")/.." && pwd)
export FINMR_WORKERS=${FINMR_WORKERS:-1}
run_name=docker-$(date +%Y%m%d-%H%M%S)-$$
output_directory=runs/$run_name
options=()

exit_with_error() {
    echo "run_docker.sh: $*" >&2
    exit 1
}

exit_with_usage() {
    echo "usage: run_docker.sh DATA --target COL [-o RUN] [options of finmr run]" >&2
    exit 2
}

run_compose() {
    docker compose --file "$project_directory/hadoop-docker/docker-compose.yml" "$@"
}

run_in_client() {
    run_compose exec -T client "$@"
}

# Upload through a pipe under a sanitized name, because Hadoop parses a path as a URI and a glob.
upload_file() {
    local file=$1 name=${1##*/}
    run_in_client hadoop fs -put - "$hdfs_directory/$2-${name//[^A-Za-z0-9._-]/_}" <"$file"
}

remove_upload() {
    run_in_client hadoop fs -rm -r -f "$hdfs_directory" </dev/null >/dev/null ||
        echo "run_docker.sh: a copy of the data may remain on HDFS in $hdfs_directory" >&2
}

# mkdir fails on a directory that was created during the run, so nothing is overwritten.
download_run() {
    mkdir -- "$output_directory" &&
        run_in_client tar -cf - -C "$run_name" . </dev/null | (cd -- "$output_directory" && tar -xf -)
}

[[ $# -ge 2 && $1 != -* ]] || exit_with_usage
data_path=$1
shift
while (($#)); do
    case $1 in
        -o | --output) (($# >= 2)) || exit_with_usage; output_directory=$2; shift ;;
        --output=*) output_directory=${1#*=} ;;
        -o?*) output_directory=${1#-o} ;;
        *) options+=("$1") ;;
    esac
    shift
done

files=()
if [[ -d $data_path ]]; then
    for file in "$data_path"/[!_.]*; do
        [[ ! -d $file ]] || exit_with_error "$file is a directory. Give a directory that holds only part files."
        [[ ! -f $file ]] || files+=("$file")
    done
elif [[ -f $data_path ]]; then
    files=("$data_path")
fi
((${#files[@]})) || exit_with_error "there is no data at $data_path. Give a file or a directory of part files."
[[ " ${options[*]-}" == *" --target"* ]] || exit_with_usage
[[ ! -e $output_directory && ! -L $output_directory ]] || exit_with_error "$output_directory exists. Choose another directory with -o."
[[ $FINMR_WORKERS =~ ^[1-9][0-9]*$ ]] || exit_with_error "FINMR_WORKERS must be a positive integer, not $FINMR_WORKERS."
command -v docker >/dev/null || exit_with_error "Docker was not found. Install it, or use scripts/cluster.sh."
mkdir -p -- "$(dirname -- "$output_directory")"

run_compose build client || exit_with_error "the image was not built. Is Docker running, with Compose 2 or later?"
run_compose up --detach --wait
run_in_client hadoop-service prepare "$FINMR_WORKERS" </dev/null

hdfs_directory=/user/$(run_in_client id -un </dev/null)/$run_name
trap remove_upload EXIT
run_in_client hadoop fs -mkdir "$hdfs_directory" </dev/null
for index in "${!files[@]}"; do upload_file "${files[index]}" "$(printf %05d "$index")"; done

# Ctrl-C reaches finmr, which then kills its YARN application, only through a terminal.
runner=(run_in_client)
if [[ -t 0 && -t 1 ]]; then runner=(run_compose exec client); fi
"${runner[@]}" finmr run "hdfs://$hdfs_directory" "${options[@]}" -r hadoop -o "$run_name"

download_run ||
    exit_with_error "the run was not copied to $output_directory. It is in the client container, in /home/finmr/$run_name"
echo "The run is in $output_directory. The cluster is still running; to stop it:" >&2
printf '  docker compose --file %q down\n' "$project_directory/hadoop-docker/docker-compose.yml" >&2
