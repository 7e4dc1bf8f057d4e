"""Choosing the matrix, the labels and the columns."""

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse
from sklearn.preprocessing import normalize

from hpcfs.core.errors import InputError
from hpcfs.data.options import Reading
from hpcfs.io.readers import open_source
from hpcfs.parallel.world import World
from tests.matrix_files import counts, save, write_h5ad

X = np.array([[1, 10, 0.5], [2, 30, np.nan], [3, 10, 1.5], [4, np.nan, 2.5]])


def read(path, like=None, **options):
    return open_source([path], Reading(**options), World(), like)


@pytest.fixture
def cells(tmp_path):
    obs = {
        "Cell type": pd.Categorical(["B", None, "T ", "T"], ["B", "T", "T ", "unused"]),
        "donor": [7, 7, 8, 9],
        "treated": pd.array([True, False, None, True], "boolean"),
    }
    write_h5ad(tmp_path / "cells.h5ad", X, obs, ["serial", "dose", "size"])
    return tmp_path / "cells.h5ad"


def test_annotations_by_name_in_any_case_or_by_position(cells):
    for label in ("Cell type", "cell TYPE", "0", "obs/Cell type"):
        rows = read(cells, label=label, group="donor", id="1")
        assert (rows.classes.names.tolist(), rows.classes.y.tolist()) == (["B", "T"], [0, -1, 1, 1])
        assert rows.groups.tolist() == rows.ids.tolist() == ["7", "7", "8", "9"]
    assert read(cells, label="treated").classes.y.tolist() == [1, 0, -1, 1]


def test_a_missing_label_lists_the_annotations(cells):
    with pytest.raises(InputError, match="give `label=`, one of 'Cell type', 'donor', 'treated'"):
        read(cells)
    with pytest.raises(InputError, match="did you mean 'donor'"):
        read(cells, label="doner")


def test_columns_are_left_out_and_made_categorical_and_later_files_follow(cells):
    first = read(cells, label="donor", ignore_column=("serial",), categorical=("1",))
    for rows in (first, read(cells, first.preparation)):
        assert rows.preparation.names.tolist() == ["dose", "size"]
        assert rows.preparation.categories[0].tolist() == ["10", "30"]
        np.testing.assert_array_equal(rows.X, np.c_[[0, 1, 0, np.nan], X[:, 2]])
        assert rows.classes.names.tolist() == ["7", "8", "9"]


def test_default_names_and_ids_are_positions(tmp_path):
    write_h5ad(tmp_path / "a.h5ad", X, {"y": [0, 1, 0, 1]}, "012", "0123")
    rows = read(tmp_path / "a.h5ad")
    assert rows.ids is None and not rows.preparation.named


def test_repeated_ids_are_kept_and_repeated_names_numbered(tmp_path):
    write_h5ad(tmp_path / "a.h5ad", X, {"y": [0, 1, 0, 1]}, "aba", "ppqq")
    assert read(tmp_path / "a.h5ad").preparation.names.tolist() == ["a", "b", "a.1"]
    assert read(tmp_path / "a.h5ad", ignore_column=("2",)).ids.tolist() == list("ppqq")


def test_the_error_lists_the_candidates(tmp_path):
    path, _ = save(tmp_path, "plain.h5", *counts())
    with pytest.raises(InputError, match=r"path=`, one of run/values \(30 × 41\).*notes/outcome"):
        read(path)
    with pytest.raises(InputError, match="`label_path=`, one of 'notes/outcome'"):
        read(path, matrix_path="run/values")


def test_labels_go_with_their_own_matrix(tmp_path):
    with h5py.File(tmp_path / "split.h5", "w") as file:
        file.update({"train/X": X, "train/y": [0, 0, 1, 1], "test/X": X, "test/y": [1, 0, 1, 0]})
    like = read(tmp_path / "split.h5", matrix_path="train/X").preparation
    assert read(tmp_path / "split.h5", like, matrix_path="test/X").classes.y.tolist() == [
        1,
        0,
        1,
        0,
    ]


def test_a_matrix_inside_a_matlab_struct(tmp_path):
    io.savemat(tmp_path / "a.mat", {"run": {"values": X, "Y": [0.5, np.nan, 2, 2]}})
    rows = read(tmp_path / "a.mat", matrix_path="run/values")
    assert (rows.classes.names.tolist(), rows.classes.y.tolist()) == (["0.5", "2"], [0, -1, 1, 1])


@pytest.mark.parametrize(
    "text",
    [b"a\n\nb \nb", b'Label\r\n"a"\r\n\r\nb\r\nb\r\n\r\n', "a\n\nb\nb\n".encode("utf-16")],
)
def test_a_file_of_labels(text, tmp_path):
    np.save(tmp_path / "X.npy", X)
    (tmp_path / "y").write_bytes(text)
    rows = read(tmp_path / "X.npy", labels=tmp_path / "y")
    assert (rows.classes.names.tolist(), rows.classes.y.tolist()) == (["a", "b"], [0, -1, 1, 1])
    # The training labels are never taken for another file's.
    assert read(tmp_path / "X.npy", rows.preparation).classes.y.tolist() == [-1] * 4


def test_labels_must_be_given_and_fit(tmp_path):
    path, reading = save(tmp_path, "csr.npz", *counts())
    with pytest.raises(InputError, match=r"no labels .* for the 30 rows"):
        read(path)
    reading.labels.write_text("a\nb\n")
    with pytest.raises(InputError, match=r"has 2 entries, and .* has 30 rows"):
        read(path, labels=reading.labels)


def test_the_kind_follows_the_values_unless_it_is_given(tmp_path):
    values, y = counts()
    path, _ = save(tmp_path, "sparse.mat", values, y)
    assert "Treated as a table" in read(path).notes[-1]
    assert read(path, read(path, kind="text").preparation).kind == "text"
    path, _ = save(tmp_path, "sparse.mat", normalize(values), y)
    assert "Treated as text" in read(path).notes[-1]
    assert sparse.issparse(read(path, kind="table").X)
    assert isinstance(read(path, categorical=["0"]).X, np.ndarray)
    path, _ = save(tmp_path, "sparse.mat", -values, y)
    assert read(path).kind == "table"
    assert sparse.issparse(read(path, kind="text").X)


def test_columns_in_another_order_are_matched_by_name(cli, tmp_path):
    values, y = counts()
    names = [f"gene{column}" for column in range(values.shape[1])]
    write_h5ad("a.h5ad", values, {"label": y}, names)
    write_h5ad("b.h5ad", sparse.csc_matrix(values[:, ::-1]), {"label": y}, names[::-1])
    cli.json("prepare", "a.h5ad", "-o", "a.h5")
    cli.json("prepare", "b.h5ad", "--like", "a.h5", "-o", "b.h5")
    np.testing.assert_array_equal(read(tmp_path / "b.h5").X.toarray(), values)
