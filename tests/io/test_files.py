"""Locks, partial files, permissions, links and long names."""

import errno
import fcntl
import os
import stat
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from hpcfs.cli.checkpoint import Checkpoint
from hpcfs.cli.commands import run
from hpcfs.io.atomic import claimed, replacing

JOB = 'report = false\n[data]\ntrain = "rows.csv"\n'
HOLDER = """
from pathlib import Path
from hpcfs.io.atomic import replacing
from hpcfs.io.atomic import claimed
with claimed(Path("results")), replacing(Path("results/dataset.h5")) as partial:
    print(partial, flush=True)
    input()
"""


@pytest.fixture(autouse=True)
def job(cli):
    rows = "".join(f"{n % 2 + n / 100},{n % 7},{'ab'[n % 2]}\n" for n in range(40))
    Path("rows.csv").write_text("x,z,label\n" + rows)
    Path("job.toml").write_text(JOB)


@contextmanager
def job_in_mid_write():
    """Yield the partial file of another process, which is killed afterwards."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLDER], text=True, **pipes) as holder:
        try:
            yield Path(holder.stdout.readline().strip())
        finally:
            holder.kill()


def listed(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def test_second_job_is_refused_until_the_first_is_dead(cli):
    Path("alias").symlink_to("results")
    with job_in_mid_write() as partial:
        assert "another job is writing" in cli.refusal("run", "job.toml")
        assert "another job is writing" in cli.refusal("run", "job.toml", "-o", "alias", ranks=2)
        cli.json("prepare", "rows.csv", "-o", "results/dataset.h5")
        assert partial.is_file()
    cli.json("run", "job.toml", "--force")
    assert listed("results") == ["dataset.h5"]


def test_job_holds_its_folder_while_its_steps_run(cli, monkeypatch):
    refusals, execute = [], run.execute

    def with_a_rival(context):
        refusals.append(cli.refusal("run", "job.toml"))
        return execute(context)

    monkeypatch.setattr(run, "execute", with_a_rival)
    cli.json("run", "job.toml")
    assert len(refusals) == 1 and "another job" in refusals[0]


@pytest.mark.parametrize("folder", ["sweep", "sweep/b", "sweep/a/inner"])
def test_jobs_in_other_folders_run(cli, folder):
    with claimed(Path("sweep/a")):
        cli.json("run", "job.toml", "-o", folder)
    assert Path(folder, "dataset.h5").is_file()


def test_job_that_its_first_step_refuses_leaves_no_folder(cli):
    assert "has no 'gone'" in cli.refusal(
        "run", "job.toml", "-o", "a/b", "--set", "data.label=gone"
    )
    assert not Path("a").exists()


@pytest.mark.parametrize("code", [errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP])
def test_without_locks_a_job_runs_and_spares_recent_partial_files(cli, monkeypatch, code):
    def flock(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(fcntl, "flock", flock)
    with replacing(Path("results/dataset.h5")) as live:
        old = live.with_name(".dataset.h5.0123abcd.partial")
        old.touch()
        os.utime(old, (0, 0))
        cli.json("run", "job.toml")
        assert live.exists()
    assert listed("results") == ["dataset.h5"]


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o444, 0o666])
def test_replaced_file_keeps_its_permissions(mode):
    target = Path("a")
    target.touch()
    target.chmod(mode)
    with replacing(target) as partial:
        partial.write_text("new")
        assert not partial.stat().st_mode & 0o077
    assert (target.read_text(), stat.S_IMODE(target.stat().st_mode)) == ("new", mode)


def test_new_file_has_the_usual_permissions(cli):
    cli.json("prepare", "rows.csv", "-o", "a.h5")
    assert Path("a.h5").stat().st_mode == Path("rows.csv").stat().st_mode


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_replaced_file_keeps_its_owner_and_group(cli):
    Path("a.h5").touch()
    os.chown("a.h5", 123, 456)
    cli.json("prepare", "rows.csv", "-o", "a.h5")
    assert (Path("a.h5").stat().st_uid, Path("a.h5").stat().st_gid) == (123, 456)


@pytest.mark.parametrize(
    "words",
    [
        "prepare {} -o a.h5",
        "prepare rows.csv -o {}",
        "prepare rows.csv -o {}/a.h5",
        "prepare rows.csv --like {} -o a.h5",
        "show {}",
        "run {}",
        "run job.toml -o {}",
        "init rows.csv -o {}",
        "init -o {}",
    ],
)
@pytest.mark.parametrize(("name", "cause"), [("loop", "form a loop"), ("é" * 128, "255 bytes")])
def test_impossible_path_gets_one_line(cli, words, name, cause):
    Path("loop").symlink_to("loop")
    assert cause in cli.refusal(*words.format(name).split())


@pytest.mark.parametrize(
    ("source", "target"), [("docs", "link"), ("docs", ".."), ("docs/**/*.txt", "..")]
)
def test_loop_among_documents_gets_one_line(cli, source, target):
    for label in "ab":
        Path("docs", label).mkdir(parents=True)
        Path("docs", label, "1.txt").write_text("some words")
    Path("docs/a/link").symlink_to(target)
    assert "docs/a/link: symbolic links form a loop" in cli.refusal("prepare", source, "-o", "a.h5")


@pytest.mark.parametrize("name", ["a" * 240 + ".h5", "数" * 84 + ".h5"], ids=["243", "255"])
def test_longest_names_work_with_checkpoints(cli, monkeypatch, name):
    words = "select", "rows.csv", "-k", "auto", "--checkpoint-every", 0, "-o", f"out/{name}"
    with monkeypatch.context() as patch:
        patch.setattr(Checkpoint, "discard", lambda self: None)
        cli.json(*words)
    assert len(list(Path("out").glob("*.checkpoint"))) == 2
    cli.json(*words)
    assert listed("out") == [name]
