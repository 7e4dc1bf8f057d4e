"""The shipped scripts, through a real `sbatch` on a private cluster of two nodes."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from hpcfs.io.store.header import read_header
from tests.cluster.needs import need
from tests.support import CROWDED, ROOT, corpus, write_jsonl

JOB = """
report = false
[data]
train = "train.jsonl"
[select]
k = 200
subsets = 3
"""


class Slurm:
    """Runs commands as on the cluster's login node."""

    def __init__(self, folder, namespace):
        self._enter = ["nsenter", f"--net={namespace}"]
        self._settings = CROWDED | {
            "SLURM_CONF": f"{folder}/slurm.conf",
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            # Open MPI names its shared memory after the host, which both nodes are.
            "OMPI_MCA_btl": "self,tcp",
        }

    def __call__(self, *words):
        return subprocess.run(
            [*self._enter, *map(str, words)],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
            env=os.environ | self._settings,
        )

    def in_terminal(self, command):
        """Run a command line with a terminal, which `srun --pty` needs."""
        return self("script", "--quiet", "--return", "--command", command, "/dev/null")

    def submit(self, *words):
        done = self("sbatch", "--parsable", *words)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def field(self, job, name):
        return re.search(rf"\b{name}=(\S*)", self("scontrol", "show", "job", job).stdout)[1]

    def drain(self):
        wait_for(lambda: not self("squeue", "--noheader").stdout)


def wait_for(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, logs()
        time.sleep(0.1)


def logs():
    return "".join(log.read_text() for log in sorted(Path().glob("*.log")))


def values(path):
    assert Path(path).exists(), logs()
    return read_header(Path(path)).values


@pytest.fixture(scope="module")
def cluster():
    namespaces = ["-npf", "--kill-child", "--mount-proc"]
    need("slurmctld slurmd sbatch munged ip unshare nsenter script", *namespaces)
    # Munge wants its socket on a path that everyone can follow.
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        command = ["unshare", *namespaces, "bash", Path(__file__).with_name("slurm.sh"), folder]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as daemons:
            assert daemons.stdout.readline() == b"ready\n"
            yield Slurm(folder, f"/proc/{daemons.pid}/ns/net")


@pytest.fixture
def slurm(cluster, cli):
    """The cluster, from a folder with a job and the scripts, their account and partition set."""
    shutil.copytree(ROOT / "slurm", "slurm")
    for script in Path("slurm").iterdir():
        script.write_text(re.sub("YOUR_[A-Z]+", "test", script.read_text()))
    records = corpus(600)
    for row, record in enumerate(records):
        record["text"] += f" rare{row % 293} scarce{row % 101}"
    write_jsonl("train.jsonl", records)
    Path("job.toml").write_text(JOB)
    yield cluster
    cluster("scancel", "--me")


def local_features(cli):
    return cli.json("run", "job.toml", "-o", "local")["steps"][1]["features"]


def test_signalled_job_is_requeued_and_equals_a_local_run(slurm, cli):
    expected = local_features(cli)
    # Saving after every round makes the first run slow enough to be signalled.
    Path("job.toml").write_text(JOB + "checkpoint_every = 0")
    job = slurm.submit("slurm/job.sbatch", "run", "job.toml")
    wait_for(Path("results/selection.h5.checkpoint").exists)
    slurm("scancel", "--batch", "--signal=USR1", job)
    Path("job.toml").write_text(JOB)

    wait_for(lambda: slurm.field(job, "JobState") not in ("RUNNING", "COMPLETING"))
    assert (slurm.field(job, "JobState"), slurm.field(job, "Restarts")) == ("PENDING", "1"), logs()
    # Slurm would hold the job for two minutes. A node refuses it only within the second in which
    # the old run's credential was revoked, so any later second will do.
    assert slurm("scontrol", "update", f"job={job}", "StartTime=now+1").returncode == 0
    slurm.drain()
    assert (slurm.field(job, "JobState"), slurm.field(job, "NumNodes")) == ("COMPLETED", "2")
    assert slurm.field(job, "Restarts") == "1", logs()
    found = values("results/selection.h5")
    assert found["features"] == expected
    assert found["ranks"] == 4 and 0 < found["resumed_from"] < 200
    header = read_header(Path("results/selection.h5"))
    assert header.slurm_job_id == job and header.options["time_limit"]


def test_sweep_writes_one_folder_for_each_setting(slurm, cli):
    expected = local_features(cli)
    slurm.submit("--array=0-2%1", "slurm/sweep.sbatch", "job.toml")
    slurm.drain()
    for k in (50, 100, 200):
        assert values(f"results/sweep/select.k={k}/selection.h5")["features"] == expected[:k]


def test_chain_ends_in_the_same_update_as_local_commands(slurm, cli):
    cli.json("select", "example:breast-cancer", "-o", "s.h5")
    cli.json("reduce", "example:breast-cancer", "--features", "s.h5", "-o", "r.h5")
    expected = cli.json("update", "r.h5", "--remove", "0,1,2", "-o", "u.h5")
    assert slurm("slurm/chain.sh").stdout.count(": job ") == 4
    slurm.drain()
    found = values("results/chain/updated.h5")
    assert (found["features"], found["n_rows"]) == (expected["features"], 566)


def test_failed_job_is_not_requeued(slurm, cli):
    cli.json("init", "train.jsonl", "-o", "it's $HOME")
    Path("train.jsonl").unlink()
    job = slurm.submit("--partition=test", "it's $HOME/job.sbatch")
    slurm.drain()
    assert (slurm.field(job, "ExitCode"), slurm.field(job, "Restarts")) == ("2:0", "0")
    assert logs().count("train.jsonl: no such file") == 1


def test_srun_without_the_right_plugin_is_refused_with_the_remedy(slurm):
    done = slurm("srun", "--partition=test", "--nodes=2", "hpcfs", "run", "job.toml")
    assert done.returncode == 2 and done.stderr.count("--mpi=pmi2") == 1
    assert not Path("results").exists()


def hosts_in(path):
    """Return how many ranks `doctor --json` found."""
    return sum(json.loads(Path(path).read_text())["hosts"].values())


@pytest.mark.parametrize("plugin", ["none", "pmi2"])
def test_command_typed_in_an_interactive_step_is_one_rank(slurm, plugin):
    # Only the first task has the terminal, and the others' shells end at once.
    Path("typed").write_text("""
        [[ -t 0 ]] || exit 0
        hpcfs --version >version
        hpcfs doctor --json >alone
        echo "$(hpcfs doctor --json)" >captured
        SLURM_OVERLAP=1 mpiexec -n 2 hpcfs doctor --json >mpiexec
        srun --overlap --mpi=pmi2 -n 2 sh -c 'hpcfs doctor --json; exit' >srun
    """)
    shell = "bash --norc -i -c 'source typed; exit'"
    done = slurm.in_terminal(f"srun --partition=test -n 4 --mpi={plugin} --pty {shell}")
    assert Path("version").read_text().startswith("hpcfs "), done.stdout
    assert [hosts_in(name) for name in ("alone", "captured", "mpiexec", "srun")] == [1, 1, 2, 2]
    assert json.loads(Path("alone").read_text())["launcher"]


@pytest.mark.parametrize("pty", ["", "--pty"])
def test_script_that_srun_starts_on_every_task_is_all_the_ranks(slurm, pty):
    script = shlex.quote("hpcfs doctor --json >rank$SLURM_PROCID; exit")
    slurm.in_terminal(f"srun --partition=test -n 4 --mpi=pmi2 {pty} sh -c {script}")
    assert hosts_in("rank0") == 4
