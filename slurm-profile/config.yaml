# Account, partition, time and memory come from the study's own config.
executor: slurm
jobs: 100
keep-going: true
# Here and not in a rule, where it would also retry inside each allocation.
retries: 3
# With sacct the plugin waits for ever on a cancelled job, or where there is no accounting.
slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 10
seconds-between-status-checks: 10
latency-wait: 60
