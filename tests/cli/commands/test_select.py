from pathlib import Path

import h5py
import pytest

from hpcfs.selection.select import States
from tests.support import corpus, write_jsonl

WINE = "select", "example:wine", "-o", "wine.h5"
TERMS = "select", "corpus.jsonl", "-o", "terms.h5"


@pytest.fixture
def documents(cli):
    write_jsonl("corpus.jsonl", corpus())


def test_the_file_and_the_json_hold_order_names_scores_and_votes(cli):
    values = cli.json(*WINE, "-k", 5, "--subsets", 3)
    assert values["columns"] == [6, 9, 12, 0, 11]
    assert (values["subsets"], values["stop_reason"], values["resumed_from"]) == (3, "k", 0)
    with h5py.File("wine.h5") as file:
        assert file["features"].asstr()[()].tolist() == values["features"]
        assert file["scores"][()].tolist() == values["scores"]
        nominees, columns = file["nominees"][()], file["columns"][()]
        assert file["votes"][()].tolist() == (columns == nominees.T).sum(axis=0).tolist()
        assert file["n_features"][()] == 13
    assert "3 subsets voted" in cli("show", "wine.h5").out


def test_terms_point_to_their_topics(cli, documents):
    values = cli.json(*TERMS, "-k", 9)
    for term, label in zip(values["features"], values["points_to"], strict=True):
        assert term.startswith(label.replace("class", "topic"))


def test_running_out_of_columns_is_explained(cli):
    assert "Stopped short of -k" in cli(*WINE, "-k", 10**12).out


def test_features_are_included_and_excluded_by_name(cli):
    values = cli.json(*WINE, "-k", 4, "--include", "ash,hue", "--exclude", "flavanoids")
    assert values["features"][:2] == ["ash", "hue"]
    assert "flavanoids" not in values["features"]
    assert "did you mean 'proline'" in cli.refusal(*WINE, "--include", "prolin")


@pytest.mark.parametrize("words", [("-k", 0), ("-k=-3",), ("--smoothing", 0), ("--subsets", 179)])
def test_bad_options_are_refused(cli, words):
    assert words[0].split("=")[0] in cli.refusal(*WINE, *words)


def test_a_larger_k_extends_the_same_selection_and_no_other(cli, documents):
    fresh = cli.json(*TERMS[:-1], "fresh.h5", "-k", 30)
    cli.json(*TERMS, "-k", 10)
    extended = cli.json(*TERMS, "-k", 30)
    assert (extended["resumed_from"], extended["columns"]) == (10, fresh["columns"])
    assert extended["scores"] == pytest.approx(fresh["scores"], abs=1e-9)
    assert cli.json(*TERMS, "-k", 5)["columns"] == fresh["columns"][:5]
    assert cli.json(*TERMS, "-k", 30, "--smoothing", 5)["resumed_from"] == 0
    write_jsonl("corpus.jsonl", corpus(seed=1))
    assert cli.json(*TERMS, "-k", 31, "--smoothing", 5)["resumed_from"] == 0


def test_an_interrupted_run_resumes_on_another_rank_count(cli, documents, monkeypatch):
    words = "-k", 25, "--subsets", 3, "--checkpoint-every", 0
    fresh = cli.json(*TERMS[:-1], "fresh.h5", *words[:4])
    advance = States.__next__

    def interrupted(states):
        state = advance(states)
        if len(state.columns) > 7:
            raise KeyboardInterrupt
        return state

    monkeypatch.setattr(States, "__next__", interrupted)
    assert cli(*TERMS, *words).status == 1
    resumed = cli.json(*TERMS, *words[:4], ranks=2)
    assert (resumed["resumed_from"], resumed["columns"]) == (7, fresh["columns"])
    assert not Path("terms.h5.checkpoint").exists()
