"""A pytest plugin that runs each test marked `mpi` on several ranks, and reports it by name.

The pytest that you start launches one more pytest on each rank, and keeps them. It sends them the
name of one test at a time, and each answers with its reports. The first failure ends the launch,
since the other ranks may be waiting for the one that failed. The next test starts a new launch.
"""

import os
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from multiprocessing.connection import Client, Connection, wait
from pathlib import Path

import pytest

from tests.support import CROWDED, MPIEXEC

SIZES = (2, 3)
SECONDS_TO_ANSWER = 300


def pytest_addoption(parser):
    parser.addoption("--serve-ranks", metavar="SOCKET", help="used by tests/ranks.py itself")


def pytest_configure(config):
    address = config.getoption("--serve-ranks")
    config.pluginmanager.register(Rank(address) if address else Launches())


@pytest.fixture
def launch_size(request):
    return request.param


@pytest.hookimpl(trylast=True)
def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("mpi"):
        metafunc.fixturenames.append("launch_size")
        metafunc.parametrize("launch_size", SIZES, indirect=True, ids="{}ranks".format)


class Rank:
    """The plugin on a rank: runs the tests that it is told to."""

    def __init__(self, address):
        from mpi4py import MPI

        self.rank, self.connection = MPI.COMM_WORLD.rank, Client(address)

    def pytest_runtestloop(self, session):
        tests = {item.nodeid: item for item in session.items}
        with suppress(EOFError):
            while True:
                test = tests[self.connection.recv()]
                test.ihook.pytest_runtest_protocol(item=test, nextitem=None)
        return True

    def pytest_runtest_logreport(self, report):
        text = f"On rank {self.rank}:\n{report.longreprtext}\n{report.capstdout}{report.capstderr}"
        self.connection.send((report.when, report.outcome, text))


class Launches:
    """The plugin in the pytest that you start: hands the marked tests to the ranks."""

    def __init__(self):
        self.running = {}

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items):
        for place, item in enumerate(items):
            if item.get_closest_marker("mpi"):
                items[place] = OnRanks.from_parent(item.parent, test=item, launches=self)

    def run(self, test):
        if test.size not in self.running:
            files = {item.path for item in test.session.items if isinstance(item, OnRanks)}
            self.running[test.size] = Launch(test.size, sorted(files), test.config)
        try:
            skipped = self.running[test.size].run(test.nodeid)
        except BaseException:
            self.running.pop(test.size).end(at_once=True)
            raise
        if skipped:
            pytest.skip(skipped)

    def pytest_sessionfinish(self):
        for launch in self.running.values():
            launch.end()


class OnRanks(pytest.Item):
    """Stands in for a marked test, whose fixtures and body run only on the ranks."""

    def __init__(self, *, test, launches, **details):
        super().__init__(name=test.name, **details)
        self.launches, self.size = launches, test.callspec.params["launch_size"]
        self.reportinfo = test.reportinfo
        self.add_marker("mpi")

    def runtest(self):
        self.launches.run(self)


class Launch:
    """One `mpiexec` of pytest, with a connection to each rank."""

    def __init__(self, size, files, config):
        self.size, self.ranks, self.resources = size, [], ExitStack()
        folder = Path(self.resources.enter_context(tempfile.TemporaryDirectory()))
        address, self.log = str(folder / "socket"), folder / "log"
        self.listener = self.resources.enter_context(
            socket.create_server(address, family=socket.AF_UNIX)
        )
        options = [f"--serve-ranks={address}", "-c", config.inipath, "-p", "no:cacheprovider"]
        self.process = subprocess.Popen(
            [MPIEXEC, "-n", str(size), sys.executable, "-um", "pytest", *options, *files],
            stdin=subprocess.DEVNULL,
            stdout=self.resources.enter_context(self.log.open("w")),
            stderr=subprocess.STDOUT,
            env=os.environ | CROWDED,
            cwd=config.rootpath,
        )

    def run(self, name):
        """Run a test on all the ranks. Fail as soon as one does, and return any reason to skip."""
        try:
            self._connect()
            for rank in self.ranks:
                rank.send(name)
            return self._hear_reports()
        except (EOFError, OSError) as error:
            problem = f"A rank ended or did not answer: {error!r}"
        pytest.fail(f"{problem}\n{self.log.read_text(errors='replace')}", pytrace=False)

    def _connect(self):
        for _ in range(SECONDS_TO_ANSWER):
            if len(self.ranks) == self.size:
                return
            if wait([self.listener], timeout=1):
                rank = Connection(self.listener.accept()[0].detach())
                self.ranks.append(self.resources.enter_context(rank))
            elif self.process.poll() is not None:
                raise EOFError
        raise TimeoutError

    def _hear_reports(self):
        busy, skipped = list(self.ranks), None
        while busy:
            if not (ready := wait(busy, SECONDS_TO_ANSWER)):
                raise TimeoutError
            phase, outcome, text = ready[0].recv()
            if outcome == "failed":
                pytest.fail(text, pytrace=False)
            if outcome == "skipped":
                skipped = text
            if phase == "teardown":
                busy.remove(ready[0])
        return skipped

    def end(self, at_once=False):
        """End the ranks: by signal, or else by closing their connections."""
        if at_once:
            self.process.terminate()
        self.resources.close()
        try:
            self.process.wait(SECONDS_TO_ANSWER)
        finally:
            self.process.kill()
