import pytest
from hypothesis import HealthCheck, settings

from tests.support import Cli

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("quick")


@pytest.fixture
def comm():
    """The launcher's communicator, for tests marked `mpi`."""
    from mpi4py import MPI

    return MPI.COMM_WORLD


@pytest.fixture
def world(comm):
    from hpcfs.parallel.mpi import MpiWorld

    return MpiWorld(comm)


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """The command line, in an empty working folder."""
    monkeypatch.chdir(tmp_path)
    return Cli()
