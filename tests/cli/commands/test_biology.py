"""Genes in rows, files of labels, raw counts and AnnData's annotations."""

import gzip
from dataclasses import replace
from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

from hpcfs.data.options import Reading
from hpcfs.io.loading import load_all
from tests.io.readers.reading import as_csv, names, read, refusal, write

pytestmark = pytest.mark.usefixtures("cli")

GENES = ["RPL3", "RPS6", "CD3E", "MS4A1", "ACTB"]
CELLS = [f"c{n}" for n in range(12)]
TYPES = ["T cell", "B cell"] * 6
COUNTS = np.random.default_rng(0).integers(1, 9, (12, 5)) + 40 * np.tile(
    [[1, 1, 1, 0, 0], [0, 0, 0, 1, 0]], (6, 1)
)
NORMALIZED = np.log1p(1e4 * COUNTS / COUNTS.sum(axis=1, keepdims=True))
SIDEWAYS = [["gene", *CELLS], *([gene, *row] for gene, row in zip(GENES, COUNTS.T, strict=True))]
UPRIGHT = list(zip(*SIDEWAYS, strict=True))
BY_ID = list(zip(CELLS, TYPES, strict=True))[::-1]
LABEL_FILES = {
    "lines": "\n".join(TYPES),
    "ids": as_csv(BY_ID),
    "header and more": as_csv(
        [("", "depth", "label"), *((a, 7, b) for a, b in BY_ID)], delimiter="\t"
    ),
}


def assert_is_the_table(found):
    assert names(found) == GENES
    np.testing.assert_array_equal(found.X, COUNTS)
    assert found.classes.names[found.classes.y].tolist() == TYPES


def cells_file(path="cells.h5ad", X=COUNTS):
    obs = {"type": pd.Categorical(TYPES), "depth": COUNTS.sum(axis=1), "label": list("xy") * 6}
    var = pd.DataFrame(
        {
            "length": range(5),
            "exons": pd.array([1, None, 3, 4, 5], "Int64"),
            "arm": pd.Categorical([2, 1, 10, 2, 1], ordered=True),
        },
        GENES,
    )
    anndata.AnnData(sparse.csr_matrix(X, dtype=float), pd.DataFrame(obs, CELLS), var).write(path)
    return path


@pytest.mark.parametrize("rows", [SIDEWAYS, UPRIGHT], ids=["sideways", "upright"])
@pytest.mark.parametrize("labels", LABEL_FILES)
def test_a_file_of_labels_fits_a_table_either_way_up(rows, labels):
    found = read(write("t.csv", as_csv(rows)), labels=write("y.txt", LABEL_FILES[labels]))
    assert_is_the_table(found)
    np.testing.assert_array_equal(read("t.csv", like=found.preparation).X, COUNTS)


def test_ids_that_a_file_of_labels_lacks_have_no_label_and_other_ids_are_refused():
    path = cells_file()
    assert read(path, labels=write("y.csv", as_csv(BY_ID[2:]))).classes.y.tolist()[-3:] == [
        0,
        -1,
        -1,
    ]
    assert "such as 'other" in refusal(path, labels=write("y.csv", "other0,a\nother1,b\n"))
    assert "several labels" in refusal(path, labels=write("y.csv", as_csv([*BY_ID, ("c0", "x")])))


def test_ids_are_matched_in_any_column_and_never_passed_over():
    path = write("y.csv", as_csv(BY_ID))
    assert_is_the_table(
        read(write("t.csv", as_csv(row[1:] + row[:1] for row in UPRIGHT)), labels=path)
    )
    np.save("X.npy", COUNTS)
    for nameless in ("X.npy", write("t.csv", as_csv(row[1:] for row in UPRIGHT))):
        assert "has none; list only labels" in refusal(nameless, labels=path)
        pd.Series(TYPES, name="type").to_csv("numbered.csv")
        found = read(nameless, labels=Path("numbered.csv")).classes
        assert found.names[found.y].tolist() == TYPES


def test_genes_may_have_numbers_and_annotations_and_later_data_may_be_upright():
    rows = [[7000 + n, "words", n + 50, *row[1:]] for n, row in enumerate(SIDEWAYS)]
    rows[0][:3] = "gene", "about", "Length"
    labels = write("y.txt", LABEL_FILES["lines"])
    found = read(write("t.csv", as_csv(rows)), labels=labels, ignore_column=["Length"])
    assert (names(found)[0], found.X.tolist()) == ("7001", COUNTS.tolist())
    like = read(write("t.csv", as_csv(SIDEWAYS)), labels=labels).preparation
    assert read(write("new.csv", as_csv(UPRIGHT)), like=like).X.tolist() == COUNTS.tolist()


def test_a_row_of_labels_is_found_once_the_table_is_transposed():
    path = write("t.csv", as_csv([*SIDEWAYS, ["Response", *TYPES]]))
    found = read(path, transpose=True, label="Response")
    assert_is_the_table(found)
    assert found.ids.tolist() == CELLS


def test_decimal_commas_survive_transposing():
    rows = [SIDEWAYS[0], *([gene, *(f"{x},5" for x in row)] for gene, *row in SIDEWAYS[1:])]
    path = write("t.csv", as_csv(rows, delimiter=";"))
    np.testing.assert_array_equal(read(path, labels=write("y", "\n".join(TYPES))).X, COUNTS + 0.5)


def test_a_square_matrix_is_transposed_on_request():
    np.savez("m.npz", X=[[1, 2], [3, 4]], y=[0, 1])
    found = read("m.npz", transpose=True)
    assert found.X.tolist() == read("m.npz", like=found.preparation).X.tolist() == [[1, 3], [2, 4]]


@pytest.mark.parametrize("genes", ["features.tsv.gz", "genes.tsv"])
def test_a_cell_ranger_folder(genes):
    listed = "".join(f"ENS{gene}\t{gene}\tGene Expression\n" for gene in GENES).encode()
    write(f"run/{genes}", gzip.compress(listed) if genes.endswith("gz") else listed)
    write("run/barcodes.tsv", "\n".join(CELLS))
    io.mmwrite("run/matrix.mtx", sparse.coo_array(COUNTS.T))
    found = read("run", labels=write("y.csv", as_csv(BY_ID)))
    assert_is_the_table(found)
    by_id = replace(found.preparation, names="ENS" + found.preparation.names)
    assert names(read("run", like=by_id)) == by_id.names.tolist()


@pytest.mark.parametrize("kind", ["text", "table"])
def test_counts_are_normalized_once_and_later_data_follows(cli, kind):
    source = cells_file(), "--label", "type", "--kind", kind
    assert "--normalize counts" in cli("prepare", *source, "-o", "raw.h5").out
    cli.json("prepare", *source, "--normalize", "counts", "-o", "d.h5")
    cli.json("prepare", "d.h5", "--normalize", "counts", "-o", "again.h5")
    cli.json("prepare", cells_file("deep.h5ad", 10 * COUNTS), "--like", "d.h5", "-o", "like.h5")
    anndata.read_h5ad("d.h5").write("saved.h5ad")
    cli.json("prepare", "saved.h5ad", "--like", "d.h5", "-o", "saved.h5")
    for name in ("d.h5", "again.h5", "like.h5", "saved.h5"):
        np.testing.assert_allclose(sparse.csr_array(read(name).X).toarray(), NORMALIZED)
    logged = cells_file("logged.h5ad", NORMALIZED)
    assert "logarithms" in cli.refusal("prepare", logged, "--like", "d.h5", "-o", "x.h5")
    assert "not normalized" in cli.refusal("prepare", "d.h5", "--like", "raw.h5", "-o", "x.h5")


@pytest.mark.parametrize("excluded", ["RP*", "genes.txt"])
def test_features_are_excluded_by_a_pattern_or_a_file(cli, excluded):
    write("genes.txt", "rpl3\r\nRPS*\r\nABSENT\r\n")
    select = "select", cells_file(), "--label", "type", "-k", 5, "-o", "s.h5", "--exclude"
    assert sorted(cli.json(*select, excluded)["features"]) == ["ACTB", "CD3E", "MS4A1"]
    assert "no feature named 'MT-*'" in cli.refusal(*select, "MT-*")


def test_a_job_runs_again_when_its_list_of_genes_changes(cli):
    data = f'[data]\ntrain = "../{cells_file()}"\nlabel = "type"\n'
    write("job/job.toml", f'report = false\n{data}[select]\nk = 5\nexclude = "genes.txt"')
    for listed in (GENES[:1], GENES[:2]):
        write("job/genes.txt", "\n".join(listed))
        assert len(cli.json("run", "job/job.toml")["steps"][-1]["features"]) == 5 - len(listed)


def test_a_cut_file_keeps_its_annotations_and_cells_are_not_documents(cli):
    source = cells_file(), "--label", "type", "--kind", "text"
    assert "document" not in cli("select", *source, "-k", 2, "-o", "s.h5").out
    chosen = cli.json("show", "s.h5")["features"]
    cli.json("export", *source, "--features", "s.h5", "-o", "cut.h5ad")
    cut, whole = anndata.read_h5ad("cut.h5ad"), anndata.read_h5ad("cells.h5ad")[:, chosen]
    assert cut.var.to_dict() == whole.var.to_dict() and cut.var["arm"].cat.ordered
    assert cut.obs["label"].tolist() == cut.obs["type"].tolist() == TYPES
    assert cut.obs["label.1"].tolist() == whole.obs["label"].tolist()
    assert cut.obs["depth"].tolist() == COUNTS.sum(axis=1).tolist()
    assert read("cut.h5ad").classes.names.tolist() == ["B cell", "T cell"]


def test_a_dataset_that_anndata_saves_again_keeps_its_categories(cli):
    cli.json("prepare", write("t.csv", "x,town,label\n1,Oslo,a\n2,Rome,b\n"), "-o", "d.h5")
    anndata.read_h5ad("d.h5")[:, ::-1].copy().write("again.h5ad")
    assert read("again.h5ad").preparation.categories[0].tolist() == ["Oslo", "Rome"]


def test_annotations_named_values_and_mask_hide_nothing():
    obs = pd.DataFrame({"values": [1, 2], "mask": [0, 1], "label": ["a", "b"]}, ["p", "q"])
    anndata.AnnData(np.eye(2), obs).write("d.h5ad")
    assert read("d.h5ad").classes.names.tolist() == ["a", "b"]


def test_a_filter_that_is_not_installed_is_not_called_damage():
    with h5py.File("d.h5", "w") as file:
        file["y"] = [0, 1]
        X = file.create_dataset("X", (2, 2), "f8", compression=32001, allow_unknown_filter=True)
        X.id.write_direct_chunk((0, 0), bytes(8))
    assert "HDF5_PLUGIN_PATH" in refusal("d.h5")


def test_init_suits_the_job_to_the_data(cli):
    assert "--label" in cli.refusal("init", write("t.csv", as_csv(UPRIGHT)))
    cli.json("init", cells_file(), "--label", "type")
    job = Path("job.toml").read_text()
    assert 'normalize = "counts"' in job and "k = 3 " in job and "stop_words" not in job
    assert cli.json("run", "job.toml")["steps"][-2]["accuracy"] == 1


@pytest.mark.mpi
def test_ranks_share_a_transposed_and_normalized_table(world):
    reading = Reading(labels=write("y.csv", as_csv(BY_ID)), normalize="counts")
    found, mine = load_all([write("t.csv", as_csv(SIDEWAYS))], reading, world), world.block(12)
    np.testing.assert_allclose(found.X, NORMALIZED[mine])
    assert found.classes.names[found.classes.y].tolist() == TYPES[mine]
