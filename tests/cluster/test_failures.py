"""Killed ranks, full disks and read-only disks. Set HPCFS_KILLS for a longer run."""

import os
import random
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import h5py
import pytest

from hpcfs.io.store.header import read_header
from tests.cluster.needs import need
from tests.support import CROWDED, MPIEXEC, ROOT, corpus, write_jsonl

JOB = """
report = false
[data]
train = "train.jsonl"
holdout = 0.3
[select]
k = 40
subsets = 3
checkpoint_every = 0
[train]
"""
HPCFS = f"'{sys.executable}' -m hpcfs"


@pytest.fixture(autouse=True)
def job(cli):
    write_jsonl("train.jsonl", corpus(300))
    Path("job.toml").write_text(JOB)


def start(output, until_writing=True):
    """Start the job on two ranks, and return the launcher and a handle on each rank."""
    pids = Path(f"{output}.pids")
    pids.touch()
    launcher = subprocess.Popen(
        [
            MPIEXEC,
            "-n",
            "2",
            "sh",
            "-c",
            f"echo $$ >>{pids}; exec {HPCFS} run job.toml -o {output}",
        ],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        env=os.environ | CROWDED,
    )
    while len(pids.read_text().split()) < 2 and launcher.poll() is None:
        time.sleep(0.01)
    ranks = [os.pidfd_open(int(pid)) for pid in pids.read_text().split()]
    while until_writing and not output.exists() and launcher.poll() is None:
        time.sleep(0.002)
    return launcher, ranks


def answers(folder):
    with h5py.File(f"{folder}/selection.h5") as terms, h5py.File(f"{folder}/predictions.h5") as out:
        return terms["columns"][:].tolist(), out["predicted"][:].tolist()


@pytest.mark.skipif(sys.platform != "linux", reason="needs process handles")
def test_killed_rank_leaves_whole_files_and_the_rerun_is_unchanged(cli):
    cli.json("run", "job.toml", "-o", "serial")
    launcher, _ = start(Path("whole"))
    began = time.monotonic()
    assert launcher.wait(120) == 0
    duration = time.monotonic() - began

    rng, kills, landed = random.Random(0), int(os.environ.get("HPCFS_KILLS", "3")), 0
    for trial in range(3 * kills + 10):
        folder = Path(f"out{trial}")
        # The first kill is during start-up, and the others are spread over the work.
        launcher, ranks = start(folder, until_writing=landed > 0)
        time.sleep(duration * (landed + rng.random()) / kills)
        with suppress(ProcessLookupError):
            signal.pidfd_send_signal(rng.choice(ranks), signal.SIGKILL)
        if launcher.wait(60) == 0:
            duration *= 0.8  # The job had ended already.
            continue
        left = sorted(folder.glob("[!.]*"))
        print(f"kill {(landed := landed + 1)} left:", *(file.name for file in left))
        for file in left:
            read_header(file)  # which refuses a file that is cut short
        cli.json("run", "job.toml", "-o", folder)
        assert answers(folder) == answers("whole")
        assert not list(folder.glob(".*"))
        if landed == kills:
            break
    assert landed == kills


def with_own_mounts(script):
    """Run a shell script whose mounts no other process sees."""
    need("unshare mount", "-m")
    return subprocess.run(
        ["unshare", "-m", "sh", "-ec", script],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=240,
        env=os.environ | CROWDED,
    )


@pytest.mark.parametrize("command", ["prepare", "select --checkpoint-every 0"])
def test_full_disk_gets_one_message_and_keeps_the_old_output(command):
    done = with_own_mounts(f"""
        mkdir disk && mount -t tmpfs -o size=12k tmpfs disk && echo old >disk/out.h5
        '{MPIEXEC}' -n 2 {HPCFS} {command} train.jsonl -o disk/out.h5 || echo status $?
        ls -A disk && cat disk/out.h5
    """)
    assert done.stdout.split() == ["status", "1", "out.h5", "old"]
    assert done.stderr.count("No space left on device") == 1 and "Traceback" not in done.stderr


def test_read_only_install_and_home():
    done = with_own_mounts(f"""
        mkdir home
        export HOME="$PWD/home"
        unset XDG_CACHE_HOME NUMBA_CACHE_DIR
        for folder in '{ROOT}/hpcfs' '{sys.prefix}' "$HOME"; do
            mount --bind -o ro "$folder" "$folder"
        done
        {HPCFS} prepare train.jsonl -o data.h5
    """)
    assert done.returncode == 0, done.stderr
    assert "set NUMBA_CACHE_DIR" in done.stderr and "Prepared 300 rows" in done.stdout
