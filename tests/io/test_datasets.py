import resource
import subprocess
import sys
import warnings
from contextlib import contextmanager
from dataclasses import dataclass, replace

import h5py
import numpy as np
import pytest
from scipy import sparse

from hpcfs.core.arrays import strings
from hpcfs.core.errors import InputError, JobError
from hpcfs.data.options import Reading
from hpcfs.data.preparation import Preparation
from hpcfs.data.targets import UNLABELLED
from hpcfs.data.vocabulary import Vocabulary
from hpcfs.data.weighting import Weighting
from hpcfs.io.readers import open_source
from hpcfs.io.store import datasets
from hpcfs.io.store.datasets import read_preparation, write_dataset
from hpcfs.io.store.fingerprints import fingerprint
from hpcfs.io.store.results import write_result
from hpcfs.parallel.world import World
from tests.matrix_files import HEADER, counts, dense
from tests.support import block_of, dataset_of, relabelled


def documents(rows=30):
    X, y = counts(rows)
    plain, width = dataset_of(sparse.csr_array(X), y), X.shape[1]
    lists = np.linspace(1, 2, width), np.arange(width), np.ones(width)
    preparation = replace(
        plain.preparation,
        names=strings(["nan", "词", *plain.preparation.names[2:]]),
        vocabulary=Vocabulary(Weighting(ngrams=2), strings([]), *lists),
        reading=Reading(label="topic", group="author", target="classes"),
    )
    plain.classes.y[-1] = UNLABELLED
    return replace(
        plain,
        preparation=preparation,
        ids=strings(f"文{row // 2}" for row in range(rows)),
        groups=strings(["", "ann"][row % 2] for row in range(rows)),
    )


def table():
    X = [[0.5, 1, -3], [np.nan, 0, 1e9], [2, np.nan, 0], [4, 1, 0]]
    plain = dataset_of(X, ["NA", "None", "NA", "None"], {1: strings(["no", "yes"])})
    nameless = replace(plain.preparation, names=strings("012"), named=False, first_index=1)
    return replace(plain, preparation=replace(nameless, reading=Reading(target="classes")))


def assert_same(read, written):
    assert sparse.issparse(read.X) == sparse.issparse(written.X)
    np.testing.assert_array_equal(dense(read.X), dense(written.X), strict=True)
    np.testing.assert_array_equal(read.classes.y, written.classes.y, strict=True)
    assert fingerprint(replace(read, X=None)) == fingerprint(replace(written, X=None))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "data.h5"


@contextmanager
def disk_of(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("make", [documents, table])
def test_round_trip(make, path):
    write_dataset(path, HEADER, make(), World())
    assert_same(open_source([path], Reading(), World()), make())
    assert fingerprint(read_preparation(path)) == fingerprint(make().preparation)


def test_a_dataset_with_no_labels_is_read(path):
    unlabelled = relabelled(table(), np.full(4, UNLABELLED), [])
    write_dataset(path, HEADER, unlabelled, World())
    assert_same(open_source([path], Reading(), World()), unlabelled)


@pytest.mark.mpi
@pytest.mark.parametrize("make", [documents, table, lambda: documents(2)])
def test_ranks_write_one_file_in_small_pieces(make, path, world, monkeypatch):
    monkeypatch.setattr(datasets, "PART_ITEMS", 2)
    path, whole = world.broadcast(path), make()
    write_dataset(path, HEADER, block_of(whole, world), world)
    assert_same(open_source([path], Reading(), World()), whole)
    assert_same(open_source([path], Reading(), world), block_of(whole, world))


@pytest.mark.parametrize("make", [documents, table])
def test_anndata_opens_it_without_a_warning(make, path):
    import anndata

    written = replace(make(), ids=None)
    write_dataset(path, HEADER, written, World())
    with warnings.catch_warnings(action="error"):
        opened = anndata.read_h5ad(path)
    np.testing.assert_array_equal(dense(opened.X), dense(written.X))
    assert opened.obs["label"].cat.codes.tolist() == written.classes.y.tolist()
    assert opened.obs["label"].cat.categories.tolist() == written.classes.names.tolist()
    assert opened.var_names.tolist() == written.preparation.names.tolist()
    assert opened.uns["hpcfs"]["kind"] == written.kind
    assert "names" not in opened.uns["hpcfs"]


def test_options_that_were_followed_in_preparing_may_be_repeated(path):
    write_dataset(path, HEADER, documents(), World())
    assert_same(open_source([path], Reading(label="topic", group="author"), World()), documents())
    with pytest.raises(InputError, match="`exclude=`"):
        open_source([path], Reading(ignore_column=("nan",)), World())


def test_leaving_out_a_column_moves_the_categories(path):
    write_dataset(path, HEADER, table(), World())
    read = open_source([path], Reading(ignore_column=("0",)), World())
    np.testing.assert_array_equal(read.X, table().X[:, 1:])
    assert list(read.preparation.categories) == [0]


def test_an_edited_dataset_is_read_but_not_trusted(path):
    write_dataset(path, HEADER, table(), World())
    with h5py.File(path, "r+") as file:
        file["X"][0, 0] = 7
    assert open_source([path], Reading(), World()).X[0, 0] == 7
    with h5py.File(path, "r+") as file:
        file["X"][0, 1] = 2
    with pytest.raises(InputError, match="column 1 holds a code that has no category"):
        open_source([path], Reading(), World())


@pytest.mark.parametrize(
    ("entry", "value", "cause"),
    [("X/indices", 41, "index 41"), ("X/data", np.nan, "NaN"), ("obs/label/codes", 3, "category")],
)
def test_an_edit_that_a_kernel_could_not_bear_is_refused(entry, value, cause, path):
    write_dataset(path, HEADER, documents(), World())
    with h5py.File(path, "r+") as file:
        file[entry][0] = value
    with pytest.raises(InputError, match=cause):
        open_source([path], Reading(), World())


def test_a_class_with_no_rows_is_kept(path):
    written = relabelled(table(), [0, 2, 0, 2], "abc")
    write_dataset(path, HEADER, written, World())
    assert_same(open_source([path], Reading(), World()), written)


def test_datasets_are_joined_only_if_prepared_alike(tmp_path):
    paths = [tmp_path / name for name in "abc"]
    other = documents()
    other.preparation.vocabulary.idf[3] += 1
    for path, dataset in zip(paths, (documents(), documents(8), other), strict=True):
        write_dataset(path, HEADER, dataset, World())
    joined = open_source(paths[:2], Reading(), World())
    assert joined.ids.tolist() == [*documents().ids, *documents(8).ids]
    with pytest.raises(InputError, match="not prepared alike"):
        open_source(paths, Reading(), World())


def test_a_model_gives_its_preparation_but_is_not_data(path):
    @dataclass
    class Model:
        preparation: Preparation
        bias: float

    write_result(path, replace(HEADER, kind="model"), Model(table().preparation, 1.0))
    assert fingerprint(read_preparation(path)) == fingerprint(table().preparation)
    with pytest.raises(InputError, match="is a model file"):
        open_source([path], Reading(), World())


@pytest.mark.parametrize(
    ("rows", "room"), [(30, 100), (30, 3000), (150_000, 300), (600_000, 3_000_000)]
)
def test_a_full_disk_leaves_the_old_file(rows, room, path):
    write_dataset(path, HEADER, table(), World())
    large = dataset_of(np.zeros((rows, 1)), np.arange(rows) % 2)
    with pytest.raises(JobError, match="cannot write"), disk_of(room):
        write_dataset(path, HEADER, large, World())
    assert list(path.parent.iterdir()) == [path]
    assert_same(open_source([path], Reading(), World()), table())


@pytest.mark.mpi
def test_a_failed_write_is_raised_on_all_ranks(path, world):
    block = block_of(documents(), world)
    path.touch()
    with pytest.raises(JobError, match="cannot write"):
        write_dataset(path / "inside.h5", HEADER, block, world)
    with pytest.raises(JobError, match="too large"), disk_of(3000):
        write_dataset(path, HEADER, block, world)


def test_a_nul_character_is_refused(path):
    with pytest.raises(InputError, match="NUL"):
        write_dataset(path, HEADER, replace(table(), ids=strings(["a\0b"] * 4)), World())


def test_reading_imports_nothing_heavy(path):
    write_dataset(path, HEADER, documents(), World())
    script = (
        "import sys, pathlib; from hpcfs.io.readers import *\n"
        f"open_source([pathlib.Path({str(path)!r})], Reading(), World())\n"
        "print(*{'polars', 'sklearn', 'numba', 'scipy.io'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "\n"


def test_more_names_and_ids_than_fit_in_hdf5s_cache_are_stored(cli):
    count, y = 120_000, np.arange(120_000) % 2
    sparse.save_npz("X.npz", sparse.eye_array(count, format="csr"))
    np.savetxt("y.txt", y, "%d")
    cli.json("prepare", "X.npz", "--labels", "y.txt", "-o", "data.h5")
    cli.json("select", "data.h5", "-k", 2, "--criterion", "df", "-o", "chosen.h5")
    cli.json("train", "data.h5", "--features", "chosen.h5", "-o", "model.h5")
    cli.json("predict", "model.h5", "data.h5", "-o", "predictions.h5")
    lists = {"data": "var/_index", "chosen": "preparation/names", "predictions": "id"}
    for name, entry in lists.items():
        with h5py.File(f"{name}.h5") as file:
            assert file[entry].asstr()[:].tolist() == list(map(str, range(count)))
