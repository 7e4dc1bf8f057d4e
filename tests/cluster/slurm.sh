#!/usr/bin/env bash
# Starts a two-node Slurm cluster in the folder $1, prints "ready", and lasts until stdin closes.
# Slurm listens on every address, so run this under `unshare -npf --kill-child --mount-proc`.
set -euo pipefail
folder=$1
export PATH=$PATH:/usr/sbin:/sbin SLURM_CONF=$folder/slurm.conf
cd "$folder"

mount -t tmpfs tmpfs /dev/shm
ip link set lo up
# With loopback alone, Slurm cannot resolve 127.0.0.1.
ip link add near type veth peer name far
ip address add 192.0.2.1/24 dev near
ip link set near up
ip link set far up

host=$(hostname -s)
mkdir state n1 n2
cat >slurm.conf <<END
ClusterName=test
SlurmctldHost=$host(127.0.0.1)
AuthInfo=socket=$folder/munge.socket
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/%n
TmpFS=$folder/%n
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/%n.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
NodeName=n[1-2] NodeHostname=$host NodeAddr=127.0.0.1 Port=[17001-17002] CPUs=4 RealMemory=4000
PartitionName=test Nodes=ALL
END

mungekey --create --keyfile munge.key
munged --socket "$folder/munge.socket" --key-file "$folder/munge.key" \
    --pid-file "$folder/munge.pid" --seed-file "$folder/munge.seed" --log-file "$folder/munge.log"
slurmctld -D &>slurmctld.log &
slurmd -D -N n1 &>n1.log &
slurmd -D -N n2 &>n2.log &
for _ in {1..300}; do
    if [[ $(sinfo --noheader --states=idle --format=%D) == 2 ]]; then
        echo ready
        exec cat
    fi
    sleep 0.1
done
tail ./*.log >&2
exit 1
