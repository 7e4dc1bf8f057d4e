#!/usr/bin/env bash
# Runs one hpcfs command on all the tasks of a Slurm job, and requeues the job until it is done.
#
#     sbatch job.sbatch                     the job file named below
#     sbatch job.sbatch run other.toml      or any other command
#
#SBATCH --account=YOUR_ACCOUNT
#SBATCH --partition=YOUR_PARTITION
#SBATCH --job-name=hpcfs
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=2
#SBATCH --mem=3G
#SBATCH --time=1:00:00
#SBATCH --output=hpcfs-%j.log
#SBATCH --open-mode=append
#SBATCH --requeue

# Load your site's MPI here, unless it is loaded when you submit: module load openmpi

job=inputs/quickstart.toml
bin=$(dirname "$(command -v hpcfs || echo "$PWD/.venv/bin/hpcfs")")
PATH=$bin:$PATH

# An MPI's own launcher needs no settings. For srun: (srun --mpi=pmix --wait=10), or pmi2 for MPICH.
launcher=(mpiexec -n "$SLURM_NTASKS")

(($#)) || set -- run "$job"
id=${SLURM_ARRAY_JOB_ID:+${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID}
id=${id:-$SLURM_JOB_ID}
if [[ $1 =~ ^(run|select|reduce|compare)$ && $* != *--time-limit* ]]; then
    left=$(squeue --noheader --jobs="$id" --format=%L)
    [[ $left == [0-9]* ]] && set -- "$@" --time-limit "$left"
fi

# SIGUSR1 asks for a checkpoint and a requeue. SIGTERM means that Slurm is ending the job itself.
trap 'kill -USR1 $!' USR1
trap 'cancelled=yes' TERM
"${launcher[@]}" "$bin/hpcfs" "$@" </dev/null &
while kill -0 $! 2>/dev/null; do wait $!; done # a signal cuts a wait short
wait $!
status=$?

# hpcfs exits with 75 only if it saved new progress, so this cannot go on for ever.
if ((status == 75)) && [[ ! $cancelled ]]; then
    scontrol requeue "$id"
fi
exit $status
