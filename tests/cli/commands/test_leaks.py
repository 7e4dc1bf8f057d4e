"""On noise, a held-out score is refused or is near chance, whatever the chain of commands."""

import gzip
import json
import re
import shlex
import shutil
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest

from hpcfs.cli.commands import run
from tests.support import ROOT, corpus, write_jsonl

ROWS, FLATTERED = 120, 0.76
"""On 30 rows of noise, chance passes that accuracy 3 times in 1,000."""
SELECT = "--criterion anova -k 20"
HOLDOUT = "--holdout 0.25"


def noise(rows=ROWS, width=1000):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, width)).round(4))
    return table.add_prefix("f").assign(site=np.arange(rows) // 6, label=["a", "b"] * (rows // 2))


def noise_documents():
    words = np.random.default_rng(0).integers(600, size=(ROWS, 100))
    texts = [" ".join(f"w{word}" for word in row) for row in words]
    return pd.DataFrame({"text": texts, "site": np.arange(ROWS) // 6, "label": ["a", "b"] * 60})


def write_copies(table):
    """Write a table, and the same rows as people might save them again."""
    table.to_csv("a.csv", index=False)
    shutil.copy("a.csv", "renamed.csv")
    Path("a.csv.gz").write_bytes(gzip.compress(Path("a.csv").read_bytes(), 1))
    shuffled = table.sample(frac=1, random_state=0).reset_index(drop=True)
    shuffled.to_csv("shuffled.csv")
    shuffled[table.columns[::-1]].to_csv("turned.csv", index=False)
    return ["a.csv", "renamed.csv", "a.csv.gz", "shuffled.csv", "turned.csv"]


def chain(cli, *commands, ranks=1):
    """Return the last command's values, or the first refusal."""
    for command in commands:
        outcome = cli(*shlex.split(command), "--json", ranks=ranks)
        if outcome.status:
            assert outcome.status == 2, outcome.err
            return outcome.err.splitlines()[-1]
    return json.loads(outcome.out)


def accuracy(values):
    return values["results"][0]["accuracy"] if "results" in values else values["accuracy"]


def trained(source="a.csv", features="s.h5", split=HOLDOUT):
    return (
        f"train {source} --features {features} {split} -o m.h5",
        f"predict m.h5 {source} {split} -o p.h5",
    )


SELECT_ALL, SELECT_PART = (f"select a.csv {SELECT} {split} -o s.h5" for split in ("", HOLDOUT))
COMPARE = "--criteria anova -k 10 -o c.h5"
LEAKS = {
    "select on all rows": (SELECT_ALL, *trained()),
    "a prepared dataset": ("prepare a.csv -o d.h5", f"select d.h5 {SELECT} -o s.h5", *trained()),
    "a reduct": (
        SELECT_ALL,
        f"reduce a.csv --features s.h5 {HOLDOUT} -o r.h5",
        *trained(features="r.h5"),
    ),
    "another seed": (
        f"prepare a.csv {HOLDOUT} -o d.h5",
        "train d.h5 -o m.h5",
        f"predict m.h5 a.csv {HOLDOUT} --seed 1 -o p.h5",
    ),
    "a late group": (SELECT_PART, trained()[0], trained()[1] + " --group site"),
    "other columns": (f"{SELECT_ALL} --ignore-column f0", *trained()),
    "another order": (SELECT_PART, *trained("shuffled.csv")),
    "a cut, held out": (SELECT_ALL, "export a.csv --features s.h5 -o cut.h5", *trained("cut.h5")),
    "a cut, in folds": (
        SELECT_ALL,
        "export a.csv --features s.h5 -o cut.h5",
        f"compare cut.h5 {COMPARE}",
    ),
    "a cut, for k": (
        SELECT_ALL,
        "export a.csv --features s.h5 -o cut.h5",
        "select cut.h5 -k auto --max-k 3 -o k.h5",
    ),
}


@pytest.mark.parametrize("name", LEAKS)
def test_a_leak_is_refused_and_the_advice_gives_an_honest_score(cli, name):
    write_copies(noise())
    commands = list(LEAKS[name])
    found = chain(cli, *commands)
    assert "has seen the labels" in found
    advice = re.search("`hpcfs (.*)`", found)[1]
    output = re.search(r"--output (\S+)", advice)[1]
    place = next(place for place, command in enumerate(commands) if f"-o {output}" in command)
    group = " --group site" * ("--group" in advice)
    later = [command + group * ("--group" not in command) for command in commands[place + 1 :]]
    found = chain(cli, advice, *later)
    assert "auto_k" in found or accuracy(found) < FLATTERED


def test_a_cut_is_known_in_svmlight_and_after_anndata_has_saved_it(cli):
    write_copies(noise())
    chain(
        cli, SELECT_PART, *(f"export a.csv --features s.h5 -o cut.{end}" for end in ("h5", "svm"))
    )
    anndata.read_h5ad("cut.h5")[::-1].copy().write_h5ad("again.h5ad")
    lines = Path("cut.svm").read_bytes().splitlines(keepends=True)
    Path("again.gz").write_bytes(gzip.compress(b"".join(lines[::-1])))
    for cut in ("again.h5ad", "again.gz", "cut.svm"):
        assert "90 of the 120" in chain(cli, f"compare {cut} {COMPARE}")
    assert accuracy(chain(cli, f"compare cut.svm {HOLDOUT} {COMPARE}")) < FLATTERED
    assert "select again" in chain(cli, f"compare cut.svm {HOLDOUT} --seed 1 {COMPARE}")


def random_chain(rng, sources, is_honest):
    """Compose commands that end in a held-out score, with at least one that learns from labels."""

    def split():
        return HOLDOUT if is_honest else rng.choice(["", HOLDOUT, HOLDOUT, f"{HOLDOUT} --seed 1"])

    def data():
        return rng.choice(sources[:3] + sources[5:] if is_honest else sources)

    commands, features = [], "s.h5"
    if rng.random() < 0.5:
        commands.append(f"prepare {data()} -o d.h5")
        sources = [*sources, "d.h5"]
    commands.append(f"select {data()} {SELECT} {split()} -o s.h5")
    if rng.random() < 0.3:
        commands.append(f"reduce {data()} --features s.h5 {split()} -o r.h5")
        features = "r.h5"
    if rng.random() < 0.5:
        train = f"train {data()} --features {features} {split()} -o m.h5"
        return [*commands, train, f"predict m.h5 {data()} {HOLDOUT} -o p.h5"]
    cut = rng.choice(["cut.h5", "cut.svm"])
    commands.append(f"export {data()} --features {features} -o {cut}")
    if rng.random() < 0.5:
        return [*commands, f"compare {cut} {split()} {COMPARE}"]
    return [*commands, f"train {cut} {split()} -o m.h5", f"predict m.h5 {cut} {HOLDOUT} -o p.h5"]


@pytest.mark.parametrize("make", [noise, noise_documents])
def test_no_chain_of_commands_flatters_noise(cli, make):
    sources, rng = write_copies(make()), np.random.default_rng(0)
    for turn in range(24):
        commands = random_chain(rng, sources, is_honest=turn % 3 == 0)
        found = chain(cli, *commands)
        if isinstance(found, str):
            assert turn % 3 and "has seen the labels" in found, commands
        else:
            assert accuracy(found) < FLATTERED and not found["n_repeated"], commands


def test_ranks_record_and_refuse_alike(cli):
    write_copies(noise(width=20))
    assert "30 of the 30" in chain(cli, SELECT_ALL, trained("turned.csv")[0], ranks=3)
    chain(cli, SELECT_PART, "export a.csv --features s.h5 -o cut.svm", ranks=2)
    assert chain(cli, f"compare cut.svm {HOLDOUT} {COMPARE}", ranks=3)["n_repeated"] == 0


def test_a_job_refuses_seen_features_and_a_source_that_changes(cli, monkeypatch):
    write_copies(noise())
    chain(cli, SELECT_ALL)
    job = 'report = false\n[data]\ntrain = "a.csv"\nholdout = 0.25\n[train]\n'
    Path("job.toml").write_text(job + 'features = "s.h5"')
    assert "s.h5 has seen" in chain(cli, "run job.toml")

    Path("job.toml").write_text(job)
    monkeypatch.setattr(run, "trim_heap", lambda: shutil.copy("shuffled.csv", "a.csv"))
    assert "model.h5 has seen" in chain(cli, "run job.toml --force")


def test_rows_that_an_update_added_are_seen(cli):
    noise(width=3).to_csv("a.csv", index=False)
    steps = f"reduce a.csv {HOLDOUT} -o r.h5", "update r.h5 --add a.csv -o u.h5"
    assert "u.h5 has seen" in chain(cli, *steps, *trained(features="u.h5"))


def test_twins_are_no_leak_but_are_scored_apart(cli):
    table = noise(300, 200)
    pd.concat([table[:100]] * 4 + [table[100:]]).to_csv("a.csv", index=False)
    held_out = chain(cli, *(c.replace("--features s.h5", "") for c in trained()))
    compared = chain(cli, "compare a.csv --criteria anova -k 150 -o c.h5")
    assert compared["n_scored"] == 600 and 390 < compared["n_repeated"] <= 400
    for values in (held_out, compared["results"][-1]):
        assert values["accuracy"] > 0.75 and values["accuracy_without_repeats"] < 0.65
    chain(cli, "report p.h5 c.h5 -o report.html")
    page = Path("report.html").read_text()
    for score in (
        held_out["accuracy_without_repeats"],
        compared["results"][0]["macro_f1_without_repeats"],
    ):
        assert f"{score:.1%} without repeats" in page
    assert "accuracy*" in cli("show", "c.h5").out and "Without the" in cli("show", "p.h5").out
    assert "has seen" in chain(cli, SELECT_ALL, *trained())
    assert chain(cli, "select a.csv -k auto --max-k 2 -o k.h5")["auto_k"]["n_repeated"] > 390


@pytest.mark.parametrize("end", ["h5", "svm"])
def test_rows_of_a_test_file_that_chose_the_features_are_counted(cli, end):
    table = noise()
    for name, rows in {"a": table[:100], "train": table[:80], "test": table[80:]}.items():
        rows.to_csv(f"{name}.csv", index=False)
    chain(cli, SELECT_ALL, "train train.csv --features s.h5 -o m.h5")
    assert chain(cli, "predict m.h5 test.csv -o p.h5")["n_repeated"] == 20
    table[90:100].to_csv("test.csv", index=False)
    chain(
        cli, *(f"export {name}.csv --features s.h5 -o {name}.{end}" for name in ("train", "test"))
    )
    values = chain(cli, f"compare train.{end} --test test.{end} {COMPARE}")
    assert values["n_repeated"] == 10 and values["results"][0]["accuracy_without_repeats"] is None


def test_files_of_format_1_are_said_to_be_unchecked(cli):
    old = ROOT / "tests/formats/1"
    chain(cli, f"train {old}/documents.jsonl --features {old}/selection.h5 -o m.h5")
    for model, name in (("m.h5", "selection.h5"), (old / "svm.h5", "svm.h5")):
        values = chain(cli, f"predict {model} {old}/documents.jsonl -o p.h5")
        assert values["unchecked"] == [str(old / name)] and values["n_repeated"] == 8
        assert "can't be checked" in cli("show", "p.h5").out
    values = chain(cli, f"compare {old}/dataset.h5 --folds 2 {COMPARE}")
    assert "can't be checked" in " ".join(values["cautions"])


@pytest.mark.parametrize("weighting", ["", "--tf raw"])
def test_splitting_a_dataset_file_equals_splitting_its_documents(cli, weighting):
    write_jsonl("a.jsonl", corpus())
    chain(cli, f"prepare a.jsonl {weighting} -o d.h5")
    found = []
    for data, options in (("a.jsonl", weighting), ("d.h5", "")):
        selection = chain(cli, f"select {data} {options} {HOLDOUT} -k 5 -o s.h5")
        train, predict = trained(data)
        scored = chain(cli, f"{train} {options} --classifier knn", predict)
        compared = chain(cli, f"compare {data} {options} --classifier knn {COMPARE}")
        found.append([*selection["scores"], scored["macro_f1"], accuracy(compared)])
    assert found[1] == pytest.approx(found[0], rel=1e-9)


def test_exported_test_documents_get_the_training_idf(cli):
    write_jsonl("a.jsonl", corpus())
    write_jsonl("test.jsonl", corpus(9, seed=1))
    chain(cli, "prepare a.jsonl -o d.h5", "select a.jsonl -k 5 -o s.h5")
    for name, like in (("plain", ""), ("like", "--like d.h5")):
        chain(cli, f"export test.jsonl --features s.h5 {like} -o {name}.svm")
    assert Path("plain.svm").read_text() == Path("like.svm").read_text() != ""

    old = ROOT / "tests/formats/1"
    assert "--like" in chain(cli, f"export test.jsonl --features {old}/selection.h5 -o x.svm")
    assert (
        chain(cli, f"export {old}/documents.jsonl --features {old}/selection.h5 -o x.svm")["n_rows"]
        == 8
    )
