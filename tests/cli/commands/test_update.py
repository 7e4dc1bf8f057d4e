import signal
import subprocess
import sys
from pathlib import Path

import pytest

from hpcfs.io.store.fingerprints import fingerprint
from hpcfs.io.store.results import read_result
from hpcfs.models.model import Model
from hpcfs.roughset.record import ReductRecord
from tests.roughset.tables import assert_explored, definition_of
from tests.support import ROOT

PLANTS, MORE, SCENT = (
    ROOT / "inputs/update" / name for name in ("plants.csv", "more_plants.csv", "scent.csv")
)
HEADER = "height,leaf_width,petals,soil,class\n"


def stored(path="r.h5"):
    return read_result(Path(path), ReductRecord, "reduct")


def write(name, text):
    Path(name).write_text(text)
    return name


@pytest.fixture
def update(cli):
    """Reduce the plants, and return a function that updates that reduct in place."""
    assert cli.json("reduce", PLANTS, "--delta", 0.15, "-o", "r.h5")["columns"] == [0, 1]
    return lambda *options, **ranks: cli.json("update", "r.h5", *options, "-o", "r.h5", **ranks)


def test_rows_with_a_new_class_a_new_category_and_a_larger_value(update):
    values = update("--add", MORE)
    assert values["features"] == ["height", "leaf_width", "soil"]
    assert (values["changed"], values["gained"], values["lost"]) == (True, ["soil"], [])
    assert values["cases"] == {"1": 2, "2.2.1": 1, "2.2.2.2": 1}
    assert (values["n_rows"], values["positive"], values["positive_all"]) == (16, 14, 14)
    record = stored()
    assert dict(zip(record.added_ids, record.cases, strict=True))["p14"] == "2.2.1"
    assert record.boundary_ids.tolist() == ["p5", "p16"]
    assert record.classes.tolist() == ["daisy", "iris", "poppy", "lily"]
    assert record.preparation.categories[3].tolist() == ["clay", "loam", "sand", "peat"]


def test_columns_are_matched_by_name_and_unlabelled_rows_left_out(update):
    text = "class,soil,petals,leaf_width,height\ndaisy,sand,5,2.0,12\n,sand,5,2.0,50\n"
    values = update("--add", write("a.csv", text))
    assert (values["changed"], values["cases"], values["n_rows"]) == (False, {"1": 1}, 13)
    cells = stored().reduct.space.cells
    assert (cells[-1] == cells[0]).all()


def test_a_batch_counts_once_under_any_name(update):
    assert update("--add", MORE)["n_rows"] == 16
    again = update("--add", write("copy.csv", MORE.read_text().replace(",", ";")), "--add", PLANTS)
    assert (again["n_rows"], again["batches_skipped"], again["changed"]) == (16, 2, False)
    assert update("--add", MORE, "--allow-repeat")["n_rows"] == 20


def test_a_batch_that_was_removed_can_come_back(update):
    update("--add", MORE)
    removed = update("--remove", write("ids.txt", "p13\r\np14\n\n p15\np16\n"))
    assert (removed["n_rows"], removed["lost"]) == (12, ["soil"])
    assert update("--add", MORE)["n_rows"] == 16


def test_automatic_ids_continue_and_are_never_reused(cli):
    cli.json("reduce", write("t.csv", "x,class\n0,a\n1,a\n9,b\n"), "-o", "r.h5")
    cli.json("update", "r.h5", "--add", write("a.csv", "x,class\n8,b\n7,b\n"), "-o", "r.h5")
    options = ("--remove", "0,4", "--add", write("b.csv", "x,class\n2,a\n"))
    cli.json("update", "r.h5", *options, "-o", "r.h5")
    assert stored().row_index.ids.tolist() == ["1", "2", "3", "5"]


def test_a_repeated_id_keeps_all_its_rows_and_removes_them_all(update):
    assert update("--add", write("a.csv", f"id,{HEADER}p1,13,2,5,sand,daisy\n"))["n_rows"] == 13
    assert update("--remove", "p1")["n_rows"] == 11


def test_new_columns_are_matched_by_id_and_needed_by_later_rows(update, cli):
    update("--add", MORE)
    header, *lines = SCENT.read_text().splitlines()
    shuffled = write("s.csv", "\n".join([header, *reversed(lines), "stranger,faint"]))
    values = update("--add-columns", shuffled, "--explain")
    assert (values["features"], values["columns"]) == (["height", "scent"], [0, 4])
    assert values["dependency"][-1] == 1
    row = write("a.csv", f"{HEADER}13,2,5,sand,daisy\n")
    assert "scent" in cli.refusal("update", "r.h5", "--add", row, "-o", "r.h5")
    row = write("a.csv", f"scent,{HEADER}none,13,2,5,sand,daisy\n")
    assert update("--add", row)["cases"] == {"1": 1}


def test_new_columns_without_ids_are_matched_by_position_and_none_is_a_label(update):
    update("--add-columns", write("c.csv", "u,v\n" + "".join(f"{i},{i % 2}\n" for i in range(12))))
    record = stored()
    assert record.preparation.names[-2:].tolist() == ["u", "v"]
    assert (record.reduct.space.cells[:, -1] > 0).tolist() == [False, True] * 6


def test_an_excluded_column_can_be_added_later(cli):
    cli.json("reduce", PLANTS, "--delta", 0.15, "--exclude", "leaf_width", "-o", "r.h5")
    cli.json("update", "r.h5", "--add-columns", PLANTS, "-o", "r.h5")
    values = cli.json("update", "r.h5", "--add", MORE, "-o", "r.h5")
    assert values["features"] == stored().preparation.names[values["columns"]].tolist()
    assert (stored().reduct.space.scale.columns.tolist(), stored().n_features) == ([0, 2, 3, 1], 4)
    assert values["positive"] == 14


@pytest.mark.parametrize(
    ("option", "content", "cause"),
    [
        ("--add", f"{HEADER}1e9,2,5,sand,daisy\n", "afresh"),
        ("--add", f"{HEADER}inf,2,5,sand,daisy\n", "height"),
        ("--add", "height,leaf_width,petals,soil\n13,2,5,sand\n", "label"),
        ("--add", "height,petals,soil,class\n13,5,sand,daisy\n", "leaf_width"),
        ("--remove", "p1\np99\n", "'p99'"),
        ("--remove", "".join(f"p{i}\n" for i in range(5, 13)), "only the class 'daisy'"),
        ("--remove", "".join(f"p{i}\n" for i in range(1, 13)), "no row"),
        ("--add-columns", "id,u\np1,3\np2,4\n", "'p3'"),
        ("--add-columns", "u,v\n1,2\n", "1 rows"),
        ("--add-columns", PLANTS.read_text(), "already has"),
    ],
    ids=lambda value: value[:20],
)
def test_a_refused_update_leaves_the_old_reduct_whole(update, cli, option, content, cause):
    before = Path("r.h5").read_bytes()
    assert cause in cli.refusal("update", "r.h5", option, write("bad.csv", content), "-o", "r.h5")
    assert Path("r.h5").read_bytes() == before


def test_an_update_killed_while_writing_leaves_the_old_reduct_whole(update):
    before = Path("r.h5").read_bytes()
    script = (
        "import os, signal; from hpcfs import cli; from hpcfs.io.store import hdf5;"
        "hdf5.write_tree = lambda *_: os.kill(os.getpid(), signal.SIGKILL); cli.main()"
    )
    words = [sys.executable, "-c", script, "update", "r.h5", "--remove", "p1", "-o", "r.h5"]
    assert subprocess.run(words, timeout=200).returncode == -signal.SIGKILL
    assert Path("r.h5").read_bytes() == before
    assert update("--remove", "p1")["n_rows"] == 11


def test_three_ranks_write_what_one_does(update, cli):
    row = write("a.csv", f"id,{HEADER}p4,13,2,5,silt,rose\n")
    options = ("--remove", "p4", "--add", MORE, "--add", row, "--add-columns", SCENT, "--explain")
    for ranks in (1, 3):
        cli.json("update", "r.h5", *options, "-o", f"{ranks}.h5", ranks=ranks)
    assert fingerprint(stored("1.h5")) == fingerprint(stored("3.h5"))


def test_the_example_job(cli):
    job = cli.json("run", ROOT / "inputs/update.toml", "-o", "out", "--set", "report=false")
    assert job["steps"][-1]["features"] == ["height", "scent"]


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_job_trains_on_the_batches_that_its_update_took(cli, ranks):
    write("t.csv", "a,b,c,class\n0,1,5,x\n1,0,6,x\n9,1,5,y\n8,0,7,y\n")
    write("lacks_c.csv", "a,b,class\n2,1,x\n")
    write("repeat.csv", "a,b,c,class\n2,1,3,x\n")
    write("other_b.csv", "a,b,c,class\n2,0,3,x\n")
    job = """report = false
        data.train = "t.csv"
        reduce.exclude = "c"
        update.add = ["lacks_c.csv", "repeat.csv", "other_b.csv"]
        [train]"""
    *_, updated, trained = cli.json("run", write("job.toml", job), ranks=ranks)["steps"]
    assert (updated["features"], updated["batches_skipped"]) == (["a"], 1)
    assert updated["n_rows"] == trained["n_rows"] == 6


@pytest.mark.parametrize("prepared", [False, True])
@pytest.mark.parametrize("sample", [(), ("--sample", 0.5)])
def test_added_rows_take_no_id_of_a_row_that_was_left_out(cli, prepared, sample):
    rows = "".join(f"{row + 0.5},{'ab'[row % 2]}\n" for row in range(40))
    data = write("t.csv", f"x,class\n{rows}7.5,\n"), "--holdout", 0.8
    if prepared:
        cli.json("prepare", *data, "-o", "d.h5")
        data = ("d.h5",)
    add = "--add", write("more.csv", "x,class\n3.25,a\n")
    cli.json("reduce", *data, *sample, "-o", "r.h5")
    cli.json("update", "r.h5", *add, "-o", "r.h5")
    cli.json("train", *data, *add, "--classifier", "knn", "-o", "m.h5")
    assert stored().row_index.ids[-1] == read_result(Path("m.h5"), Model).row_ids[-1] == "41"


def test_added_rows_follow_the_last_row_even_if_it_is_held_out(cli):
    source = write("t.csv", "x,class\n" + "".join(f"{n}.5,{'ab'[n % 2]}\n" for n in range(40)))
    cli.json("prepare", source, "--holdout", 0.8, "-o", "d.h5")
    cli.json("reduce", "d.h5", "-o", "r.h5")
    assert "39" not in stored().row_index.ids.tolist()
    cli.json("update", "r.h5", "--add", write("more.csv", "x,class\n3.25,a\n"), "-o", "r.h5")
    assert stored().added_ids.tolist() == ["40"]


def test_an_update_keeps_what_reduce_was_asked_for_unless_told_otherwise(cli):
    asked = "--tolerance", 0.2, "--core", "--alternatives", 2
    cli.json("reduce", PLANTS, "--delta", 0.15, *asked, "-o", "r.h5")
    values = cli.json("update", "r.h5", "--add", MORE, "--add-columns", SCENT, "-o", "r.h5")
    table = definition_of(stored().reduct)
    assert values["tolerance"] == 0.2 and table.is_reduct(values["columns"])
    assert_explored(table, values["columns"], values["core"], values["alternatives"], 2)
    values = cli.json("update", "r.h5", "--no-core", "--alternatives", 0, "-o", "r.h5")
    assert not {"core", "alternatives"} & values.keys()
    assert cli.json("update", "r.h5", "--core", "-o", "r.h5")["core"] == table.core()


@pytest.mark.parametrize("ranks", [1, 2])
def test_batch_by_batch_is_one_command_for_each_change(update, cli, ranks):
    header, *lines = MORE.read_text().splitlines()
    first = write("a.csv", "\n".join([header, *lines[:2]]))
    second = write("b.csv", "\n".join([header, *lines[2:]]))
    changes = [("--remove", "p4"), ("--add", first), ("--add", second), ("--add-columns", SCENT)]
    words = [word for change in changes for word in change]
    words += ["--add", write("copy.csv", Path(first).read_text()), "--each-batch", "-o", "all.h5"]
    values = cli.json("update", "r.h5", *words, ranks=ranks)
    assert values["batches_skipped"] == 1 and values["rows_added"] == 4
    for batch, change in zip(values["batches"], changes, strict=True):
        alone = update(*change)
        shared = batch.keys() & alone.keys() - {"seconds"}
        assert shared >= {"features", "gained", "lost", "cases", "positive", "rows_removed"}
        assert {key: batch[key] for key in shared} == {key: alone[key] for key in shared}
    assert fingerprint(stored("all.h5").reduct) == fingerprint(stored().reduct)
    text = cli("show", "all.h5").out
    assert "3. b.csv" in text and "now needed: soil" in text and "no longer needed: " in text


def test_a_job_takes_a_tolerance_the_core_and_each_batch(cli):
    settings = "reduce.tolerance=0.2", "reduce.core=true", "update.each_batch=true"
    words = [word for setting in settings for word in ("--set", setting)]
    *_, updated, _ = cli.json("run", ROOT / "inputs/update.toml", "-o", "out", *words)["steps"]
    assert updated["tolerance"] == 0.2 and "core" in updated and updated["batches"]
