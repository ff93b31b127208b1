#!/bin/bash
# Usage: one_node.sh COMMAND...
# Runs a command beside a one-node Slurm from Debian's packages, which it installs if need be. It needs root.
# The daemons get network and process namespaces of their own. They can therefore be reached only by the command,
# over loopback, so they need no authentication; and they and their jobs end when it does.
set -euo pipefail

if [[ ${1-} != --inside ]]; then
    if [[ $# -eq 0 ]]; then
        echo "Usage: $0 COMMAND..." >&2
        exit 1
    fi
    if [[ $EUID -ne 0 ]] || ! unshare --net --pid --fork true; then
        echo "skipped: a private Slurm needs root, and leave to create namespaces" >&2
        exit 77
    fi
    PATH=$PATH:/usr/sbin
    if ! hash slurmctld slurmd sbatch ip 2>/dev/null; then
        apt-get update -q
        DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends \
            slurmctld slurmd slurm-client iproute2
    fi
    state=$(mktemp -d)
    trap 'rm -rf "$state"' EXIT
    unshare --net --uts --pid --fork --kill-child --mount-proc "$0" --inside "$state" "$@"
    exit
fi

state=$2
shift 2
hostname localhost
ip link set lo up
# Slurm looks up names with AI_ADDRCONFIG, under which 127.0.0.1 alone counts as having no IPv4.
ip address add 127.0.0.2/8 dev lo

mkdir "$state/controller" "$state/node"
export SLURM_CONF=$state/slurm.conf
cat >"$SLURM_CONF" <<END
ClusterName=bitlathe
SlurmctldHost=localhost(127.0.0.1)
AuthType=auth/none
CredType=cred/none
SlurmUser=root
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,batch_sched_delay=0
# A requeued job waits this many seconds.
AuthInfo=cred_expire=10
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=localhost Default=YES State=UP
END

slurmctld -D >"$state/slurmctld.log" 2>&1 &
slurmd -D >"$state/slurmd.log" 2>&1 &
until [[ $(sinfo --noheader --format=%T 2>/dev/null) == idle ]]; do
    if ((SECONDS > 60)); then
        tail -n 20 "$state"/*.log >&2
        echo "error: Slurm did not start" >&2
        exit 1
    fi
    sleep 0.5
done
"$@"
