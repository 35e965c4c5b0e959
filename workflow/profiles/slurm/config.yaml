# Needs snakemake-executor-plugin-slurm, and a file system that all nodes share.
executor: slurm
jobs: 50
latency-wait: 60
keep-going: true
# A job that ran out of memory or time gets more at its next attempt.
retries: 2
default-resources:
  mem_mb: 4000 * attempt
  runtime: 60 * attempt
  # slurm_account: NAME
  # slurm_partition: NAME
set-resources:
  fit:
    mem_mb: 16000 * attempt
