#!/usr/bin/env bash
# run_multi_node.sh COMMAND...: run COMMAND as the client of a temporary Hadoop cluster.
#
# The cluster has a master and three workers. They run the Docker image's entry point and
# configuration, each with its own address, host name and data directory, but without Docker.
# Everything is inside new namespaces, so no port is exposed and no process outlives COMMAND.
set -euo pipefail

(($#)) || { echo "usage: run_multi_node.sh COMMAND..." >&2; exit 2; }
if [[ ${FINMR_MULTI_NODE_PID:-} != "$$" ]]; then
    export FINMR_MULTI_NODE_PID=1 # The pid of this script in the new namespaces.
    exec unshare --map-root-user --net --uts --mount-proc --pid --kill-child "$BASH" "$0" "$@"
fi

source_directory=$(cd "$(dirname "$0")/../hadoop-docker" && pwd)
temporary_directory=$(mktemp -d)
# Signals from outside a pid namespace reach its first process only if it has a handler.
trap 'exit 130' INT TERM
trap 'kill $(jobs -p) 2>/dev/null || true; wait; rm -rf "$temporary_directory"' EXIT

subnet=10.0.0
workers=(worker1 worker2 worker3)
hosts=(client master "${workers[@]}")
export HADOOP_HOME=$temporary_directory/hadoop
export HADOOP_CONF_DIR=$HADOOP_HOME/conf PATH=$HADOOP_HOME/bin:$PATH:/usr/sbin:/sbin
export FINMR_NAMENODE_HOST=master FINMR_RESOURCEMANAGER_HOST=master FINMR_HISTORYSERVER_HOST=master
export JAVA_HOME=${JAVA_HOME:-$(dirname "$(dirname "$(realpath "$(command -v java)")")")}
unset FINMR_CLUSTER_STATE
"$source_directory/install.sh" "$HADOOP_HOME"

create_network() {
    local index host
    mount -t tmpfs tmpfs /run # `ip netns` writes there.
    echo "127.0.0.1 localhost" >/run/hosts
    hostname client
    ip link set lo up
    ip link add bridge0 up type bridge
    ip address add "$subnet.1/24" dev bridge0
    for index in "${!hosts[@]}"; do
        host=${hosts[index]}
        echo "$subnet.$((index + 1)) $host" >>/run/hosts
        [[ $host != client ]] || continue
        ip netns add "$host"
        ip link add name "to-$host" up master bridge0 type veth peer name eth0 netns "$host"
        ip -netns "$host" address add "$subnet.$((index + 1))/24" dev eth0
        ip -netns "$host" link set eth0 up
        ip -netns "$host" link set lo up
    done
    mount --bind /run/hosts /etc/hosts
}

# start_service HOST SERVICE
start_service() {
    mkdir -p "$temporary_directory/$1"
    # shellcheck disable=SC2016  # The inner shell expands these.
    env -u PYTHONPATH setsid nsenter --net="/run/netns/$1" unshare --uts --mount sh -c \
        'hostname "$1" && mount --bind "$3" "$HADOOP_HOME/data" && exec hadoop-service run "$2"' \
        sh "$1" "$2" "$temporary_directory/$1" </dev/null >"$temporary_directory/$1-$2.log" 2>&1 &
}

create_network
for service in namenode datanode resourcemanager historyserver; do start_service master "$service"; done
for worker in "${workers[@]}"; do start_service "$worker" nodemanager; done
hadoop-service prepare "${#workers[@]}" || { tail -n 20 "$temporary_directory"/*.log >&2; exit 1; }
"$@"
