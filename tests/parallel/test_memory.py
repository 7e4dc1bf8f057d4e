import re
from pathlib import Path
from typing import get_args

import numpy as np
import pytest

from hpcfs.core.errors import InputError
from hpcfs.io.loading import _checking_memory
from hpcfs.parallel import memory
from hpcfs.parallel.world import World
from tests.support import ROOT, corpus, write_jsonl

MIB = 1 << 20


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """A process that holds 100 MiB, in cgroups whose files the test writes."""
    for name in ("SLURM_MEM_PER_NODE", "SLURM_MEM_PER_CPU", memory.OVERRIDE):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(memory, "PROC", tmp_path)
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    (tmp_path / "status").write_text("VmRSS:\t 999999 kB\nRssAnon:\t  102400 kB\n")
    return tmp_path


def tightest():
    limit = min(memory.limits(), key=lambda limit: limit.size)
    return limit.source, limit.size // MIB


@pytest.mark.parametrize(
    ("line", "folder", "name", "unlimited"),
    [
        ("0::/job/step", "job", "memory.max", "max"),
        ("4:memory:/job/step", "memory/job", "memory.limit_in_bytes", str(2**63 - 4096)),
    ],
)
def test_limit_of_an_enclosing_cgroup_counts(machine, line, folder, name, unlimited):
    (machine / "cgroup").write_text(f"2:cpu:/other\n{line}\n")
    (machine / folder / "step").mkdir(parents=True)
    (machine / folder / "step" / name).write_text(unlimited + "\n")
    (machine / folder / name).write_text(f"{300 * MIB}\n")
    assert tightest() == ("the cgroup", 300)


def test_slurm_allocation_counts_unless_it_is_the_whole_node(machine, monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "0")
    assert tightest()[0] == "the machine"
    monkeypatch.setenv("SLURM_MEM_PER_CPU", "50")
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "4")
    assert tightest() == ("Slurm", 200)


@pytest.mark.mpi
def test_ranks_of_a_node_add_up_and_shared_bytes_count_once(world, machine, monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_NODE", str(110 * world.size + 7))
    memory.check_fits("it", memory.Need(10 * MIB, 7 * MIB), world)
    need = f"{110 * world.size + 8} MiB of memory for the {world.size} ranks"
    with pytest.raises(InputError, match=need):
        memory.check_fits("it", memory.Need(10 * MIB, 8 * MIB), world)
    monkeypatch.setenv("SLURMD_NODENAME", f"node{world.rank}")
    memory.check_fits("it", memory.Need(100 * MIB), world)


@pytest.mark.parametrize("command", ["select", "reduce", "train", "compare"])
def test_step_is_refused_with_its_need_and_the_remedy(cli, machine, monkeypatch, command):
    # The 1 MiB that is free is enough for a small table, and not for one of 3 MiB.
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "101")
    assert cli(command, "example:wine", "-o", "small.h5").status == 0
    rng = np.random.default_rng(0)
    np.savez("large.npz", X=rng.random((400, 1000)), y=np.arange(400) % 2)
    message = cli.refusal(command, "large.npz", "-o", "out.h5")
    assert 101 < int(re.search(rf"{command} needs at least (\d+) MiB", message)[1]) < 130
    assert "allows 101 MiB; raise --mem" in message
    assert not Path("out.h5").exists()


def test_options_decide_whether_a_selection_fits(cli, machine, monkeypatch):
    write_jsonl("train.jsonl", corpus(400, classes=100))
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "101")
    select = ("select", "train.jsonl", "-k", 5, "-o", "out.h5")
    assert "--pooling 1" in cli.refusal(*select, "--pooling", 0)
    assert len(cli.json(*select)["features"]) == 5


def test_dataset_is_refused_before_it_is_read(cli, machine, monkeypatch):
    cli.json("prepare", "example:wine", "-o", "wine.h5")
    monkeypatch.setattr("hpcfs.io.readers.matrices.SMALL_BYTES", 178 * 13 * 8 - 1)
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "100")
    assert "reading the data needs" in cli.refusal("select", "wine.h5", "-o", "out.h5")


def test_text_is_refused_while_there_is_still_room(machine, monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "1000")
    with pytest.raises(InputError, match="the text read so far"):
        for size in _checking_memory(range(100, 1000, 10), World()):
            (machine / "status").write_text(f"RssAnon: {size << 10} kB")
    assert 700 < size < 800


def test_stated_limits_are_those_of_the_code():
    from hpcfs.evaluation import options
    from hpcfs.io.readers import decoding, tables
    from hpcfs.io.readers.matrices import contents
    from hpcfs.roughset import reduce
    from hpcfs.selection import criteria
    from hpcfs.selection.renyi import sweeps

    page = (ROOT / "docs/limits.md").read_text(encoding="utf-8")
    stated = {
        what: int(figure.replace(",", ""))
        for what, figure in re.findall(r"(?m)^\| ([^|]+) \| ([\d,]+)\b", page.split("\n## ")[0])
    }
    assert stated == {
        "Rows": contents.LONGEST_SIDE,
        "Columns or terms": contents.LONGEST_SIDE,
        "Features chosen by Rényi selection": sweeps.MOST_ROUNDS,
        "Half-samples, or shuffles": get_args(options.Resamples)[1].le,
        "Voting subsets": criteria.MOST_SUBSETS,
        "Terms given to `reduce`": reduce.MOST_TERMS,
        "Categories in one column": tables.MOST_CATEGORIES,
        "One document, cell or line": decoding.LARGEST_DOCUMENT // MIB,
    }
