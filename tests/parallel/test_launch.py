import pytest

from hpcfs.errors import InputError
from hpcfs.parallel.launch import check_launcher, is_foreign, needs_mpi, share_cores


@pytest.mark.parametrize(
    ("environment", "expected"),
    [
        ({}, False),
        ({"SLURM_NTASKS": "8"}, False),
        ({"SLURM_STEP_NUM_TASKS": "1", "PMI_RANK": "0"}, False),
        ({"SLURM_STEP_NUM_TASKS": "1", "PMI_SIZE": "4"}, True),
        ({"OMPI_COMM_WORLD_SIZE": "2"}, True),
        ({"PMIX_RANK": "0"}, True),
        ({"HPCFS_MPI": "1"}, True),
        ({"HPCFS_MPI": "0", "PMI_SIZE": "4"}, False),
    ],
)
def test_mpi_is_loaded_only_under_a_launcher_of_several_ranks(environment, expected):
    assert needs_mpi(environment) == expected


def test_copies_that_cannot_see_each_other_are_refused():
    check_launcher({"SLURM_STEP_NUM_TASKS": "4"}, 4, "MPICH")
    with pytest.raises(InputError, match="--mpi=pmi2"):
        check_launcher({"SLURM_STEP_NUM_TASKS": "4"}, 1, "MPICH")


@pytest.mark.parametrize(
    ("environment", "threads"),
    [
        ({"PMI_SIZE": "2"}, "4"),
        ({"PMI_SIZE": "64", "MPI_LOCALNRANKS": "4"}, "2"),
        ({"PMI_SIZE": "64"}, "1"),
        ({"PMI_SIZE": "64", "SLURM_CPUS_PER_TASK": "4"}, "4"),
        ({"PMI_SIZE": "2", "OMP_NUM_THREADS": "3"}, "3"),
        ({"PMI_SIZE": "2", "POLARS_MAX_THREADS": "7"}, "7"),
    ],
)
def test_threads_are_a_share_of_the_cores_unless_chosen(environment, threads):
    share_cores(environment, cores=8)
    assert environment["POLARS_MAX_THREADS"] == threads


@pytest.mark.parametrize(
    ("variables", "library", "expected"),
    [
        ("OMPI_COMM_WORLD_RANK PMIX_RANK", "MPICH Version: 5.0.2", True),
        ("OMPI_COMM_WORLD_RANK PMIX_RANK", "MPICH configure: --with-pmix", False),
        ("OMPI_COMM_WORLD_RANK PMIX_RANK", "Open MPI v4.1.4", False),
        ("PMIX_RANK HPCFS_MPI", "MPICH Version: 5.0.2", False),
        ("PMI_RANK PMIX_RANK", "MPICH Version: 5.0.2", False),
        ("SLURM_PROCID", "Open MPI v4.1.4", True),
        ("SLURM_PROCID PMIX_RANK", "Open MPI v4.1.4", False),
    ],
)
def test_launchers_under_which_mpi_would_abort(variables, library, expected):
    assert is_foreign(dict.fromkeys(variables.split(), "1"), library) == expected
