#!/usr/bin/env bash
# A one-node SLURM on loopback, for the tests. Needs root on a disposable Debian machine.
#   tests/slurm/cluster.sh start|stop
set -euo pipefail
CONF=/etc/slurm/slurm.conf  # job steps drop SLURM_CONF, so it must be the default path
STATE=/var/lib/foredune-test-cluster
HOST=$(hostname -s)

if [ -e $CONF ] && ! grep -q '^ClusterName=foredune-test$' $CONF; then
  echo "$CONF belongs to another cluster; leaving it alone." >&2
  exit 1
fi

stop() {
  [ -e $CONF ] || return 0
  timeout 5 scancel --quiet --me 2>/dev/null || true
  for daemon in slurmd slurmctld munged; do
    pid=$(cat $STATE/run/$daemon.pid 2>/dev/null) || continue
    [ "$(cat /proc/"$pid"/comm 2>/dev/null)" = $daemon ] || continue
    kill "$pid"
    timeout 20 tail --pid="$pid" -s 0.2 -f /dev/null || true
  done
  # While this file exists, every start of Snakemake waits for the controller.
  rm -rf $CONF $STATE
}

start() {
  if ! command -v slurmctld slurmd sbatch munged | sed -n 4p | grep -q .; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
      slurmctld slurmd slurm-client munge >/dev/null
  fi
  # The daemons listen on the address of the host's name.
  if ! getent ahostsv4 "$HOST" | head -n 1 | grep -q '^127\.'; then
    echo "The name $HOST must resolve to a loopback address." >&2
    exit 1
  fi
  stop
  install -d $STATE/{run,state,spool}
  head -c 128 /dev/urandom | install -m 600 /dev/stdin $STATE/munge.key
  munged --force --key-file=$STATE/munge.key --socket=$STATE/run/munge.socket \
    --pid-file=$STATE/run/munged.pid --log-file=$STATE/munged.log --seed-file=$STATE/munge.seed
  cat >$CONF <<CONFIG
ClusterName=foredune-test
SlurmctldHost=$HOST(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$STATE/run/munge.socket
SlurmUser=root
StateSaveLocation=$STATE/state
SlurmdSpoolDir=$STATE/spool
SlurmctldPidFile=$STATE/run/slurmctld.pid
SlurmdPidFile=$STATE/run/slurmd.pid
SlurmctldLogFile=$STATE/slurmctld.log
SlurmdLogFile=$STATE/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
DefMemPerCPU=500
KillWait=5
MinJobAge=1800
ReturnToService=2
NodeName=$HOST NodeAddr=127.0.0.1 CPUs=8 RealMemory=24000
PartitionName=main Nodes=ALL Default=YES MaxTime=60 State=UP
PartitionName=short Nodes=ALL MaxTime=10 State=UP
CONFIG
  slurmctld
  slurmd
  timeout 60 sh -c 'until sinfo -h -o %t | grep -qx idle; do sleep 0.5; done'
}

case ${1:-} in
  start | stop) "$1" ;;
  *) echo "usage: $0 start|stop" >&2; exit 2 ;;
esac
