#!/bin/bash
# One whole node: sbatch one-node.sbatch [CONFIG]
#SBATCH --job-name=rmax
#SBATCH --nodes=1
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=02:00:00
set -euo pipefail
# With --resume, a requeued job carries on where it stopped.
exec rmax run "$@" --out "reports/job-$SLURM_JOB_ID" --resume
