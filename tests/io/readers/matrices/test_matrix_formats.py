"""The same matrix, however it is saved, is the same dataset."""

import gzip

import numpy as np
import pytest

from hpcfs.core.errors import InputError
from hpcfs.data.matrices import dense_columns
from hpcfs.data.options import Reading
from hpcfs.io.readers import matrices, open_lazily, open_source
from hpcfs.io.readers.formats import MATRIX_FORMATS, format_of
from hpcfs.io.readers.matrices import hdf5_arrays
from hpcfs.parallel.world import World
from tests.matrix_files import WRITERS, counts, dense, save


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_rows(name, tmp_path):
    X, y = counts()
    path, reading = save(tmp_path, name, X, y)
    path = path.rename(tmp_path / "no-extension")
    assert format_of(path) in MATRIX_FORMATS
    read = open_source([path], reading, World())
    assert read.kind == ("text" if name == "dataset.h5" else "table")
    assert read.X.dtype == np.float64 and read.X.has_canonical_format
    np.testing.assert_array_equal(read.X.toarray(), X)
    assert read.classes.names.tolist() == ["1", "2", "3"]
    np.testing.assert_array_equal(read.classes.y, (y - 1).astype(np.int32), strict=True)
    prefix, first = "f" if read.preparation.named else "", name.startswith("one.svm")
    assert read.preparation.names.tolist() == [f"{prefix}{j + first}" for j in range(X.shape[1])]
    if name.endswith("h5ad") or name == "10x.h5":
        assert read.ids.tolist() == [f"row{row}" for row in range(len(X))]
    else:
        assert read.ids is None


@pytest.mark.mpi
@pytest.mark.parametrize("name", WRITERS)
def test_ranks_share_the_rows_whole_and_in_batches(name, tmp_path, world, monkeypatch):
    monkeypatch.setattr(matrices, "BATCH_ROWS", 7)
    monkeypatch.setattr(hdf5_arrays, "SCAN_VALUES", 20)
    X, y = counts(rows=44)
    path, reading = world.on_root(lambda: save(tmp_path, name, X, y))
    read, rows = open_source([path], reading, world), world.block(len(X))
    np.testing.assert_array_equal(read.X.toarray(), X[rows])
    assert read.classes.names[read.classes.y].tolist() == y[rows].astype(str).tolist()

    own = dict(open_lazily([path], reading, world, read.preparation).batches())
    batches = {place: batch for part in world.allgather(own) for place, batch in part.items()}
    ordered = [batches[place] for place in sorted(batches)]
    np.testing.assert_array_equal(np.vstack([dense_columns(b.X, None) for b in ordered]), X)
    labels = np.concatenate([batch.classes.names[batch.classes.y] for batch in ordered])
    assert labels.tolist() == y.astype(str).tolist()
    assert len(batches) == len(own) * world.size
    if name not in ("csc.h5ad", "sparse73.mat"):
        assert max(batch.n_rows for batch in ordered) == 7


@pytest.mark.mpi
@pytest.mark.parametrize("name", ["one.svm", "sparse.mat", "csr.h5ad", "csc.h5ad", "dense.h5ad"])
@pytest.mark.parametrize("sizes", [(2,), (2, 9, 3)])
def test_files_are_joined_and_a_rank_may_get_no_rows(name, sizes, tmp_path, world):
    parts = [counts(rows, seed=rows) for rows in sizes]

    def save_all():
        return [
            save(tmp_path, name, *part)[0].rename(tmp_path / str(place))
            for place, part in enumerate(parts)
        ]

    parts[0][0][0, -1] = 1
    read = open_source(world.on_root(save_all), Reading(), world)
    X, y = map(np.concatenate, zip(*parts, strict=True))
    np.testing.assert_array_equal(dense(read.X), X[world.block(len(X))])
    np.testing.assert_array_equal(read.classes.y, y[world.block(len(X))] - 1)


def test_files_that_cannot_be_joined_are_refused(tmp_path):
    narrow = save(tmp_path, "dense.mat", *counts(columns=7))[0]
    wide, other = (save(tmp_path, name, *counts())[0] for name in ("sparse.mat", "one.svm"))
    with pytest.raises(InputError, match="they have 7 and 41 columns"):
        open_source([narrow, wide], Reading(), World())
    with pytest.raises(InputError, match=r"cannot be read as one source"):
        open_source([wide, other], Reading(), World())


def test_a_compressed_hdf5_file_is_refused_with_the_remedy(tmp_path):
    path = save(tmp_path, "csr.h5ad", *counts())[0]
    path.write_bytes(gzip.compress(path.read_bytes()))
    with pytest.raises(InputError, match="unpack it first"):
        open_source([path], Reading(), World())


@pytest.mark.parametrize(
    "start",
    [
        b'{"label":1,"text":"1:2"}\n',
        b"a,b,class\n1,2,x\n",
        b"1,2021-03-04 12:30\n2,2021-03-04 12:31\n",
        b"class\ttime\n1\t12:30\n2\t12:31\n1\t12:32\n",
        b"1 2 3\n4 5 6\n",
        b"1\n2\n",
        b"% 1:2\n@relation r\n@attribute a numeric\n@data\n{0 1}\n",
        b"PAR1\x15\x04",
        b"PK\x03\x04" + bytes(22) + b"\x13\0\0\0[Content_Types].xml",
    ],
)
def test_other_files_are_not_matrices(start, tmp_path):
    for content in (start, gzip.compress(start)):
        (tmp_path / "file").write_bytes(content)
        assert format_of(tmp_path / "file") not in MATRIX_FORMATS
