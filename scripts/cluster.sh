#!/usr/bin/env bash
# Run a Hadoop cluster on this machine, without Docker. See docs/cluster.md.
#
# Hadoop has no authentication here, and binds some ports to every interface. So the cluster runs
# in a network namespace with only a loopback interface, which only the user who started it can enter.
set -euo pipefail
caller_umask=$(umask)
umask 077

source_directory=$(cd "$(dirname "$0")/../hadoop-docker" && pwd)
cache_directory=${XDG_CACHE_HOME:-$HOME/.cache}
state_directory=$(realpath -m "${FINMR_CLUSTER_STATE:-${XDG_STATE_HOME:-$HOME/.local/state}/finmr/cluster}")
log_directory=$state_directory/logs
export HADOOP_HOME=$state_directory/hadoop
export HADOOP_CONF_DIR=$HADOOP_HOME/conf
# Only the daemons and their descendants have this variable. Unlike a pid it is never reused, and
# it still identifies the containers of a NodeManager that was killed.
marker_variable=FINMR_CLUSTER_MEMBER=$state_directory
min_java_version=25

exit_with_error() {
    echo "cluster.sh: $*" >&2
    exit 1
}

exit_with_usage() {
    echo "usage: cluster.sh up [NODEMANAGERS, 1 to 9] | down | env | exec COMMAND..." >&2
    exit 2
}

acquire_lock() {
    mkdir -p "$state_directory"
    exec 9>"$state_directory/lock"
    flock 9
}

list_cluster_pids() {
    grep -lszxF "$marker_variable" /proc/[0-9]*/environ | cut -d/ -f3 || true
}

is_running() {
    local pid_file=$state_directory/$1.pid
    [[ -f $pid_file ]] && grep -qszxF "$marker_variable" "/proc/$(<"$pid_file")/environ"
}

# start_process NAME COMMAND...: start COMMAND in its own session, with NAME.pid and NAME.log.
start_process() {
    local name=$1
    shift
    env -C "$state_directory" PATH="$state_directory/task-bin:$PATH" "$marker_variable" setsid "$@" \
        </dev/null >>"$log_directory/$name.log" 2>&1 9>&- &
    echo $! >"$state_directory/$name.pid"
    disown
}

# wait_until_ready NAME COMMAND...: poll until COMMAND succeeds, and fail if process NAME exits.
wait_until_ready() {
    local name=$1 deadline=$((SECONDS + 300))
    shift
    until "$@"; do
        sleep 0.3
        if ! kill -0 "$(<"$state_directory/$name.pid")" 2>/dev/null || ((SECONDS > deadline)); then
            tail -n 25 "$log_directory/$name.log" >&2
            exit_with_error "$name did not start. Its log is $log_directory/$name.log"
        fi
    done
}

create_namespace() {
    # The machine's host name may resolve to an address that the namespace does not have.
    local unshare=(unshare --map-current-user --keep-caps --net --uts)
    local setup='ip link set lo up && hostname localhost'
    local PATH=$PATH:/usr/sbin:/sbin
    "${unshare[@]}" sh -c "$setup" ||
        exit_with_error "cannot create a network namespace. It requires util-linux, iproute2 and" \
            "permission to create user namespaces. Without them, use scripts/run_docker.sh."
    start_process namespace "${unshare[@]}" sh -c "$setup && echo ready && exec sleep infinity"
    wait_until_ready namespace grep -qsx ready "$log_directory/namespace.log"
}

# set_service_command ACTION NAME: set service_command for a NAME such as namenode or nodemanager-2.
set_service_command() {
    local node_number=${2//[^0-9]/}
    service_command=(
        env FINMR_NODE_HOST=127.0.0.1 "FINMR_NODEMANAGER_PORT=$((8040 + ${node_number:-1}))"
        hadoop-exec hadoop-service "$1" "${2%-*}"
    )
}

start_daemons() {
    local name service_command
    for name in "$@"; do
        set_service_command run "$name"
        is_running "$name" || start_process "$name" "${service_command[@]}"
    done
    for name in "$@"; do
        set_service_command listens "$name"
        wait_until_ready "$name" "${service_command[@]}"
    done
}

export_java_home() {
    local settings version
    settings=$("${JAVA_HOME:+$JAVA_HOME/bin/}java" -XshowSettings:properties -version 2>&1) ||
        exit_with_error "Java was not found. Install Java $min_java_version, or set JAVA_HOME."
    version=$(sed -n 's/^ *java.specification.version = //p' <<<"$settings")
    ((${version%%.*} >= min_java_version)) ||
        exit_with_error "Java $min_java_version or later is required, but java is $version. Set JAVA_HOME."
    JAVA_HOME=$(sed -n 's/^ *java.home = //p' <<<"$settings")
    export JAVA_HOME
}

# Tasks get the caller's python3, through a script: a symlink would lose its virtual environment.
pin_python() {
    local python wrapper=$state_directory/task-bin/python3
    command -v python3 >/dev/null || return 0
    python=$(python3 -c 'import sys; print(sys.executable)')
    printf '#!/usr/bin/env bash\nexec %q "$@"\n' "$python" >"$wrapper.partial"
    chmod +x "$wrapper.partial"
    mv "$wrapper.partial" "$wrapper"
}

# Write a class-data sharing archive of the classes that one small job loads.
create_class_archive() {
    local archive=$1 list_directory=$state_directory/first-job hdfs_prefix=/tmp/first-job-$$
    echo "Running a first job, to make later ones start faster" >&2
    rm -rf "$list_directory"
    mkdir "$list_directory"
    echo "-XX:DumpLoadedClassList=$list_directory/%p.classes" >>"$HADOOP_HOME/jvm.options"
    {
        hadoop fs -put "$HADOOP_CONF_DIR/core-site.xml" "$hdfs_prefix.in" &&
            timeout 300 hadoop jar "$HADOOP_HOME/hadoop-streaming.jar" -D mapreduce.job.maps=1 \
                -input "$hdfs_prefix.in" -output "$hdfs_prefix.out" -mapper cat -reducer cat &&
            hadoop fs -rm -r "$hdfs_prefix.in" "$hdfs_prefix.out"
    } >"$log_directory/first-job.log" 2>&1 ||
        exit_with_error "the first job failed. See $log_directory/first-job.log"
    cp "$source_directory/conf/jvm.options" "$HADOOP_HOME"
    # Class ids differ between JVMs, and a JVM that is still running may have written a partial line.
    sed -s -e '$d' -e '/^[#@]/d' -e 's/ .*//' "$list_directory"/*.classes | sort -u >"$list_directory/list"
    "$JAVA_HOME/bin/java" "@$HADOOP_HOME/jvm.options" -Xshare:dump -cp "$HADOOP_HOME/lib/*" \
        -XX:SharedClassListFile="$list_directory/list" -XX:SharedArchiveFile="$archive.partial" >&2 ||
        exit_with_error "Java could not archive the classes listed in $list_directory/list"
    rm -f "$state_directory"/classes-*.jsa
    mv "$archive.partial" "$archive"
    rm -rf "$list_directory"
}

enable_class_archive() {
    local option=-XX:SharedArchiveFile=$1
    grep -qxFe "$option" "$HADOOP_HOME/jvm.options" || echo "$option" >>"$HADOOP_HOME/jvm.options"
}

start_cluster() {
    local node_count=$1 name archive
    local daemons=(namenode datanode resourcemanager historyserver)
    [[ $node_count == [1-9] ]] || exit_with_usage
    [[ $state_directory$cache_directory != *[^[:alnum:]/._@+-]* ]] ||
        exit_with_error "YARN supports only letters, digits and /._@+- in paths. Change" \
            "FINMR_CLUSTER_STATE ($state_directory) or XDG_CACHE_HOME ($cache_directory)."
    for name in $(seq "$node_count"); do daemons+=("nodemanager-$name"); done
    export_java_home
    acquire_lock
    archive=$state_directory/classes-$(
        cat "$source_directory"/{pom.xml,conf/jvm.options} "$JAVA_HOME/release" | sha256sum | cut -c-12
    ).jsa
    PATH=$HADOOP_HOME/bin:$PATH

    if ! is_running namespace; then
        stop_cluster_processes # Any that remain are outside the new namespace.
        "$source_directory/install.sh" "$HADOOP_HOME"
        mkdir -p "$log_directory" "$state_directory/task-bin"
        chmod 700 "$HADOOP_HOME" "$log_directory"
        rm -f "$log_directory"/*.log
        trap stop_cluster_processes EXIT # A first start that fails leaves nothing running.
        create_namespace
    fi
    pin_python
    [[ ! -f $archive ]] || enable_class_archive "$archive"
    start_daemons "${daemons[@]}"
    hadoop-exec hadoop-service prepare "$node_count" ||
        exit_with_error "the cluster is not ready. Its logs are in $log_directory"
    [[ -f $archive ]] || create_class_archive "$archive"
    enable_class_archive "$archive"
    for name in "${daemons[@]}"; do
        is_running "$name" || exit_with_error "$name has exited. Its log is $log_directory/$name.log"
    done
    trap - EXIT
    echo "Hadoop is running. To use it in this shell: eval \"\$($0 env)\"" >&2
}

# namespace.pid is kept, so that `hadoop` reports a stopped cluster instead of using the host's ports.
stop_cluster_processes() {
    local signal pids deadline
    for signal in TERM KILL KILL; do
        mapfile -t pids < <(list_cluster_pids)
        ((${#pids[@]})) || break
        kill -s "$signal" "${pids[@]}" 2>/dev/null || true # Some may have exited already.
        deadline=$((SECONDS + 8))
        while [[ -n $(list_cluster_pids) ]] && ((SECONDS < deadline)); do sleep 0.2; done
    done
    [[ -z $(list_cluster_pids) ]] ||
        exit_with_error "these processes did not exit after SIGKILL: $(list_cluster_pids | xargs)"
    find "$state_directory" -maxdepth 1 -name '*.pid' ! -name namespace.pid -delete
}

stop_cluster() {
    [[ -d $state_directory ]] || return 0
    acquire_lock
    stop_cluster_processes
    echo "Hadoop is stopped. The HDFS data remains in $HADOOP_HOME/data" >&2
}

check_installed() {
    [[ -f $state_directory/namespace.pid ]] ||
        exit_with_error "there is no cluster in $state_directory. Run: $0 up"
}

print_environment() {
    check_installed
    printf 'export %s=%q\n' FINMR_CLUSTER_STATE "$state_directory" HADOOP_HOME "$HADOOP_HOME" \
        HADOOP_CONF_DIR "$HADOOP_CONF_DIR"
    echo "export PATH=\"\$HADOOP_HOME/bin:\$PATH\""
}

run_in_namespace() {
    check_installed
    umask "$caller_umask"
    PATH=$HADOOP_HOME/bin:$PATH exec hadoop-exec "$@"
}

case "${1:-} $#" in
    "up 1" | "up 2") start_cluster "${2:-1}" ;;
    "down 1") stop_cluster ;;
    "env 1") print_environment ;;
    "exec 1") exit_with_usage ;;
    "exec "*) run_in_namespace "${@:2}" ;;
    *) exit_with_usage ;;
esac
