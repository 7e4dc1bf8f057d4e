#!/usr/bin/env bash
# Submits prepare → select → reduce → update as four jobs, each with its own resources and each
# waiting for the one before. The account and partition are those in job.sbatch.
#
#     slurm/chain.sh DATA --add NEW_ROWS     or any other options of `hpcfs update`
#     slurm/chain.sh                         an example, which removes three rows
set -euo pipefail

(($#)) || set -- example:breast-cancer --remove 0,1,2
data=$1
shift
out=results/chain

# submit NODES COMMAND WORD...
submit() {
    previous=$(
        sbatch --parsable --nodes="$1" --job-name="hpcfs-$2" --kill-on-invalid-dep=yes \
            ${previous:+"--dependency=afterok:$previous"} "$(dirname "$0")/job.sbatch" "${@:2}"
    )
    previous=${previous%;*}
    echo "$2: job $previous"
}

previous=
submit 1 prepare "$data" -o $out/dataset.h5
submit 2 select $out/dataset.h5 -k 200 -o $out/selection.h5
submit 2 reduce $out/dataset.h5 --features $out/selection.h5 -o $out/reduct.h5
submit 1 update $out/reduct.h5 "$@" -o $out/updated.h5
