#!/usr/bin/env bash
# Runs one job file with several values of an option, as an array. From the folder above this one:
#
#     sbatch slurm/sweep.sbatch [JOB.toml]
#
#SBATCH --account=YOUR_ACCOUNT
#SBATCH --partition=YOUR_PARTITION
#SBATCH --job-name=hpcfs-sweep
#SBATCH --array=0-2
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=2
#SBATCH --mem=3G
#SBATCH --time=1:00:00
#SBATCH --output=hpcfs-%A_%a.log
#SBATCH --open-mode=append
#SBATCH --requeue

# One for each index of --array. Any key of the job file will do.
settings=(select.k=50 select.k=100 select.k=200)

setting=${settings[SLURM_ARRAY_TASK_ID]:?there is no setting for this index}
exec bash slurm/job.sbatch run "${1:-inputs/quickstart.toml}" \
    --set "$setting" -o "results/sweep/$setting"
