"""What an HDF5 file holds: a dataset file, AnnData, 10x, MATLAB 7.3, or any layout at all."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import h5py

from hpcfs.core.errors import InputError
from hpcfs.io.readers.coded import NUMBER_KINDS
from hpcfs.io.readers.matrices.contents import Contents
from hpcfs.io.readers.matrices.hdf5_arrays import InFile, text_attribute, vectors_in
from hpcfs.io.store import datasets, hdf5
from hpcfs.io.store.header import header_of
from hpcfs.io.store.schema import ABOUT, DIGESTS, HOLDS_COUNTS, LABEL_NAMES, LABEL_SETS, NAMED_ROWS
from hpcfs.parallel.world import World

_SCIPY_MEMBERS = ("data", "indices", "indptr")
_MATLAB_MEMBERS = ("data", "ir", "jc")

_Layout = tuple[tuple[int, int], int, bool, tuple[str, ...]]
"""A matrix's `shape`, `n_values`, `by_rows` and `members`."""


def hdf5_contents(path: Path, world: World) -> Contents:
    """List a file's matrices and vectors, without reading them. Collective."""
    with world.together(), hdf5.reading(path) as file:
        header = header_of(file)
        if header and header.kind != "dataset":
            raise InputError(f"{path} is a {header.kind} file, not data; give a dataset or source")
        contents = Contents(path, "an HDF5 file", {})
        _list_group(file, contents, world, {file.id})
        if "obs" in file and "var" in file:
            contents = _as_anndata(contents, file)
        elif any("MATLAB_class" in file[name].attrs for name in contents.matrices):
            contents = replace(contents, description="a MATLAB file")
        else:
            contents = _as_10x(contents)
        return _as_dataset(contents, file) if header else contents


def _list_group(group: h5py.Group, contents: Contents, world: World, seen: set[Any]) -> None:
    for member in group:
        # Links lead to what is listed anyway, or to other files. MATLAB's own groups start with #.
        if not isinstance(member, str) or member.startswith("#"):
            continue
        if not isinstance(group.get(member, getlink=True), h5py.HardLink):
            continue
        node, name = group[member], f"{group.name}/{member}".lstrip("/")
        if name == ABOUT or (isinstance(node, h5py.Dataset) and not _has_dtype(node)):
            continue
        vectors = vectors_in(node, name, contents.path)
        contents.vectors.update(vectors)
        layout = _sparse(node) if isinstance(node, h5py.Group) else _dense(node)
        if layout:
            contents.matrices[name] = InFile(world, *layout, contents.path, name)
        if isinstance(node, h5py.Group) and not vectors and node.id not in seen:
            seen.add(node.id)
            _list_group(node, contents, world, seen)
            for part in (*layout[3], "shape") if layout else ():
                contents.vectors.pop(f"{name}/{part}", None)


def _has_dtype(node: h5py.Dataset) -> bool:
    try:
        return node.dtype is not None
    except TypeError:
        return False


def _dense(node: h5py.HLObject) -> _Layout | None:
    if not isinstance(node, h5py.Dataset) or node.ndim != 2 or node.dtype.kind not in NUMBER_KINDS:
        return None
    if matlab_class := text_attribute(node, "MATLAB_class"):  # which runs along the columns
        return None if matlab_class == "char" else (node.shape[::-1], node.size, False, ())
    return node.shape, node.size, True, ()


def _sparse(node: h5py.Group) -> _Layout | None:
    if "MATLAB_sparse" in node.attrs and set(_MATLAB_MEMBERS) <= set(node):
        shape = int(node.attrs["MATLAB_sparse"]), len(node["jc"]) - 1
        return shape, node["data"].size, False, _MATLAB_MEMBERS
    if not set(_SCIPY_MEMBERS) <= set(node):
        return None
    sides = node.attrs.get("shape", node.attrs.get("h5sparse_shape", node.get("shape")))
    if sides is None:
        raise InputError(f"{node.file.filename}: the matrix {node.name} needs an attribute `shape`")
    n_rows, n_columns = map(int, sides)
    declared = (text_attribute(node, key) for key in ("encoding-type", "h5sparse_format", "format"))
    layout = "csc" if "barcodes" in node else "".join(declared)[:3]
    by_rows = layout == "csr" or (layout != "csc" and len(node["indptr"]) == n_rows + 1)
    return (n_rows, n_columns), node["data"].size, by_rows, _SCIPY_MEMBERS


def _as_anndata(contents: Contents, file: h5py.File) -> Contents:
    index, obs, vectors = _index_of(file, "obs"), file["obs"], contents.vectors
    is_old = isinstance(obs, h5py.Dataset)
    order = obs.dtype.names if is_old else obs.attrs.get("column-order", [*obs])
    columns = [f"obs/{name.decode() if isinstance(name, bytes) else name}" for name in order]
    frames = {"X": "var", "raw/X": "raw/var", "raw.X": "raw.var"}
    frames |= {name: "var" for name in contents.matrices if name.startswith("layers/")}
    names = {matrix: _index_of(file, frame) for matrix, frame in frames.items() if frame in file}
    # A dataset file that anndata has saved again still has these, and what is under `uns`.
    digests, _ = contents.matrices.pop(DIGESTS, None), vectors.pop(DIGESTS, None)
    n_rows = vectors[index].length if index in vectors else None
    if digests and (file[DIGESTS].dtype != "u8" or digests.shape != (n_rows, 2)):
        raise ValueError(f"{DIGESTS} does not hold two whole numbers for each row")
    has_sets = LABEL_NAMES in file and LABEL_SETS in contents.matrices
    return replace(
        contents,
        description="an AnnData file",
        frame=tuple(name for name in columns if name != index and name in vectors),
        row_names=index if index in vectors else None,
        column_names={matrix: name for matrix, name in names.items() if name in vectors},
        digests=digests,
        label_names=hdf5.read_strings(file[LABEL_NAMES]) if has_sets else None,
        kept=datasets.kept_by_anndata(file),
    )


def _index_of(file: h5py.File, name: str) -> str:
    frame = file[name]
    fields = frame.dtype.names if isinstance(frame, h5py.Dataset) else None
    return f"{name}/{fields[0] if fields else text_attribute(frame, '_index')}"


def _as_10x(contents: Contents) -> Contents:
    for name in contents.matrices:
        for genes in (f"{name}/features/id", f"{name}/genes"):
            if {genes, f"{name}/barcodes"} <= contents.vectors.keys():
                return contents.of_genes_by_cells(name, genes, f"{name}/barcodes")
    return contents


def _as_dataset(contents: Contents, file: h5py.File) -> Contents:
    preparation, about = datasets.preparation_of(file), file[ABOUT]
    if contents.matrices["X"].shape[1] != len(preparation.names):
        raise ValueError("its matrix and its names differ in width")
    return replace(
        contents,
        description="a dataset file",
        row_names=contents.row_names if about[NAMED_ROWS][()] else None,
        preparation=preparation,
        kept=preparation,
        counts=bool(about[HOLDS_COUNTS][()]),
    )
