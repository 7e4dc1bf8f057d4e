"""One labelled matrix, saved in every format and layout that hpcfs reads."""

import bz2
import gzip
import warnings
from pathlib import Path

import h5py
import numpy as np
from scipy import io, sparse

from hpcfs.data.options import Reading
from hpcfs.io.store.datasets import write_dataset
from hpcfs.io.store.header import Header
from hpcfs.parallel.world import World
from tests.support import dataset_of

HEADER = Header("dataset", "prepare", {}, "", {}, "")


def counts(rows=30, columns=41, seed=0):
    """Return a sparse matrix of counts that uses its first and last columns, and labels."""
    rng = np.random.default_rng(seed)
    X = rng.integers(1, 9, (rows, columns)) * (rng.random((rows, columns)) < 0.06)
    X[0, 0] = X[-1, -1] = 1
    X[rows // 2] = 0
    return X.astype(float), np.arange(rows) % 3 + 1


def dense(X):
    return X.toarray() if sparse.issparse(X) else X


def write_labels(path, y):
    labels = path.with_suffix(".labels")
    labels.write_text("".join(f"{label}\n" for label in y))
    return {"labels": labels}


def write_h5ad(path, X, obs, names=None, ids=None, **options):
    import anndata
    import pandas as pd

    ids = [f"row{row}" for row in range(X.shape[0])] if ids is None else ids
    names = [f"f{column}" for column in range(X.shape[1])] if names is None else names
    with warnings.catch_warnings(action="ignore"):
        frame = pd.DataFrame(obs).set_axis(list(ids))
        anndata.AnnData(X, frame, pd.DataFrame(index=list(names))).write_h5ad(path, **options)


def write_compressed(group, matrix, **options):
    for member in ("data", "indices", "indptr"):
        group.create_dataset(member, data=getattr(matrix, member), **options)
    return group


def _svmlight(path, X, y, base=1, opener=open, newline="\n"):
    with opener(path, "wt", newline=newline) as stream:
        for label, row in zip(y, X, strict=True):
            print(label, *(f"{j + base}:{row[j]}" for j in np.flatnonzero(row)), file=stream)


def _matlab_7_3(path, X, y, as_sparse):
    with h5py.File(path, "w", userblock_size=512) as file:
        if as_sparse:
            csc, node = sparse.csc_array(X), file.create_group("X")
            node.update(data=csc.data, ir=csc.indices.astype("u8"), jc=csc.indptr.astype("u8"))
            node.attrs["MATLAB_sparse"] = np.uint64(len(X))
            cells = [
                file.create_dataset(f"#refs#/{row}", data=[[48 + label]], dtype="u2")
                for row, label in enumerate(y)
            ]
            for cell in cells:
                cell.attrs["MATLAB_class"] = np.bytes_("char")
            file.create_dataset("Y", data=[[cell.ref for cell in cells]], dtype=h5py.ref_dtype)
        else:
            file.create_dataset("X", data=X.T, compression="gzip", chunks=(8, 8))
            file["Y"] = y[np.newaxis].astype(float)
        file["X"].attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def _h5ad_0_7(path, X, y):
    with h5py.File(path, "w") as file:
        matrix = write_compressed(file.create_group("X"), sparse.csr_array(X))
        matrix.attrs.update({"encoding-type": "csr_matrix", "shape": X.shape})
        file["obs/_index"] = [f"row{row}" for row in range(len(X))]
        file["obs/__categories/Class"] = ["unused", "1", "2", "3"]
        file["obs/Class"] = y.astype("i1")
        file["obs/Class"].attrs["categories"] = file["obs/__categories/Class"].ref
        file["obs"].attrs.update({"_index": "_index", "column-order": ["Class"]})
        file["var/_index"] = [f"f{column}" for column in range(X.shape[1])]
        file["var"].attrs["_index"] = "_index"


def _h5ad_0_6(path, X, y):
    with h5py.File(path, "w") as file:
        matrix = write_compressed(file.create_group("X"), sparse.csr_array(X))
        matrix.attrs.update(h5sparse_format="csr", h5sparse_shape=X.shape)
        rows = [(f"row{row}", label - 1) for row, label in enumerate(y)]
        file["obs"] = np.array(rows, [("index", "S8"), ("label", "i1")])
        file["var"] = np.array([(f"f{j}",) for j in range(X.shape[1])], [("index", "S8")])
        file["uns/label_categories"] = np.array(["1", "2", "3"], "S1")


def _10x(path, X, y):
    with h5py.File(path, "w") as file:
        genes_by_cells = sparse.csc_array(X.T.astype("i4"))
        group = write_compressed(file.create_group("matrix"), genes_by_cells, compression="gzip")
        group["shape"] = X.T.shape
        group["barcodes"] = np.array([f"row{row}" for row in range(len(X))], "S8")
        group["features/id"] = np.array([f"f{column}" for column in range(X.shape[1])], "S8")
    return write_labels(path, y)


def _plain_hdf5(path, X, y, libver="earliest"):
    with h5py.File(path, "w", libver=libver) as file:
        file.create_dataset("run/values", data=X.astype(">f4"), chunks=(7, 9))
        file["notes/outcome"] = [str(label) for label in y]
    return {"matrix_path": "/run/values", "label_path": "notes/outcome"}


def _with_labels(save, convert, opener=open):
    def write(path, X, y):
        with opener(path, "wb") as stream:
            save(stream, convert(X))
        return write_labels(path, y)

    return write


def _cells(y):
    return np.array([[str(label)] for label in y], object)


WRITERS = {
    "dataset.h5": lambda p, X, y: write_dataset(
        p, HEADER, dataset_of(sparse.csr_array(X), y), World()
    ),
    "one.svm": _svmlight,
    "zero-crlf.svm": lambda p, X, y: _svmlight(p, X, y, base=0, newline="\r\n"),
    "one.svm.gz": lambda p, X, y: _svmlight(p, X, y, opener=gzip.open),
    "one.svm.bz2": lambda p, X, y: _svmlight(p, X, y, opener=bz2.open),
    "dense.mat": lambda p, X, y: io.savemat(p, {"X": X, "Y": y[:, np.newaxis]}),
    "sparse.mat": lambda p, X, y: io.savemat(p, {"X": sparse.csc_array(X), "Y": _cells(y)}),
    "zipped.mat": lambda p, X, y: io.savemat(p, {"fea": X.T, "gnd": y}, do_compression=True),
    "dense73.mat": lambda p, X, y: _matlab_7_3(p, X, y, as_sparse=False),
    "sparse73.mat": lambda p, X, y: _matlab_7_3(p, X, y, as_sparse=True),
    "csr.npz": _with_labels(sparse.save_npz, sparse.csr_array),
    "csc.npz": _with_labels(sparse.save_npz, sparse.csc_matrix),
    "coo.npz": _with_labels(sparse.save_npz, sparse.coo_array),
    "arrays.npz": lambda p, X, y: np.savez(p, X=X.astype("f2"), y=y.astype("U1")),
    "array.npy": _with_labels(np.save, np.asfortranarray),
    "sparse.mtx": _with_labels(io.mmwrite, sparse.coo_array),
    "dense.mtx": _with_labels(io.mmwrite, np.asarray),
    "turned.mtx.gz": _with_labels(io.mmwrite, lambda X: sparse.coo_array(X.T), gzip.open),
    "csr.h5ad": lambda p, X, y: write_h5ad(p, sparse.csr_matrix(X), {"label": y.astype(str)}),
    "csc.h5ad": lambda p, X, y: write_h5ad(
        p, sparse.csc_matrix(X), {"label": y}, compression="lzf"
    ),
    "dense.h5ad": lambda p, X, y: write_h5ad(p, X.astype("f4"), {"y": y * 1.0}, compression="gzip"),
    "0.7.h5ad": _h5ad_0_7,
    "0.6.h5ad": _h5ad_0_6,
    "10x.h5": _10x,
    "plain.h5": _plain_hdf5,
    "latest.h5": lambda p, X, y: _plain_hdf5(p, X, y, "latest"),
}


def save(folder: Path, name, X, y):
    """Write one of `WRITERS`, and return its path and the options that it needs."""
    return folder / name, Reading(**WRITERS[name](folder / name, X, y) or {})


def damaged(whole, seed):
    """Return a file's bytes cut short, or with a few of those that matter changed."""
    rng = np.random.default_rng(seed)
    data = np.frombuffer(whole, np.uint8).copy()
    if rng.random() < 0.25:
        return whole[: rng.integers(len(whole))]
    for start in rng.choice(np.flatnonzero(data), rng.integers(1, 4)):
        run = data[start : start + rng.choice([1, 1, 4, 16])]
        run ^= rng.integers(1, 256, len(run), np.uint8)
    return data.tobytes()
