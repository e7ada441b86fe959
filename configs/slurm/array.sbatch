#!/bin/bash
# A sweep split over like nodes: sbatch array.sbatch CONFIG
# Afterwards: rmax report reports/array-JOB/shard-* --out reports/array-JOB/all
#SBATCH --job-name=rmax-sweep
#SBATCH --array=1-4
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=02:00:00
set -euo pipefail
exec rmax run "$@" --shard "$SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_COUNT" \
  --out "reports/array-$SLURM_ARRAY_JOB_ID/shard-$SLURM_ARRAY_TASK_ID" --resume
