"""`hpcfs export`: results and data for other programs, in the format of the output's suffix."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from hpcfs.cli.context import Context
from hpcfs.cli.flags import in_flags
from hpcfs.cli.options import Export
from hpcfs.cli.summary import Summary, listing
from hpcfs.core.arrays import Strings, strings
from hpcfs.core.errors import InputError
from hpcfs.core.timing import timed
from hpcfs.data.columns import cut_down
from hpcfs.data.dataset import Dataset
from hpcfs.io.export.spreadsheets import COLUMNS_OF, write_csv
from hpcfs.io.export.svmlight import are_whole_numbers, class_numbers, write_svmlight
from hpcfs.io.loading import are_dataset_files, load_all, load_like
from hpcfs.io.store.datasets import read_preparation, write_dataset
from hpcfs.io.store.features import read_features
from hpcfs.io.store.header import read_header
from hpcfs.parallel.world import World
from hpcfs.text.preparing import fit_preparation

_HDF5 = (".h5", ".h5ad", ".hdf5")
_SVMLIGHT = (".svm", ".svmlight", ".libsvm")


def run(options: Export, context: Context) -> Summary:
    world, suffix = context.world, options.output.suffix.lower()
    if suffix == ".csv":
        return world.on_root(lambda: _export_result(options, context))
    if suffix not in _HDF5 + _SVMLIGHT:
        raise InputError(
            f"the name {options.output} tells no format; end it in .csv for a result, or in .h5 "
            "or .svm for data"
        )
    dataset = _load(options, context)
    if suffix in _HDF5:
        summary = _describe(dataset, options.output, world)
        header = context.header("dataset", summary)
        with timed("write"):
            write_dataset(options.output, header, dataset, world)
        return summary

    known = world.on_root(lambda: _training_classes(options, dataset.classes.names))
    dataset = replace(dataset, target=dataset.classes.renumbered_as(known))
    classes = dataset.classes.names
    with timed("write"):
        write_svmlight(options.output, dataset, world)
    summary = _describe(dataset, options.output, world)
    numbers = dict(zip(classes.tolist(), class_numbers(classes).tolist(), strict=True))
    key = listing([f"{number}={label}" for label, number in numbers.items()])
    lines = [*summary.lines, "Its indices start at 1, and its classes are:", key]
    return Summary(summary.values | {"class_numbers": numbers}, lines)


def _export_result(options: Export, context: Context) -> Summary:
    if options.features or options.like:
        raise InputError("--features and --like are for data; export it to a .h5 or .svm file")
    kind = read_header(options.file, *COLUMNS_OF, "dataset").kind
    if kind == "dataset":
        raise InputError(f"{options.file} is a dataset; export it to a .h5 or .svm file")
    columns = COLUMNS_OF[kind](options.file)
    with timed("write"):
        n_rows = write_csv(options.output, columns)
    lines = [f"Wrote {n_rows:,} rows to {options.output}, with the columns:", listing([*columns])]
    return Summary({"n_rows": n_rows, "fields": [*columns]}, lines)


def _load(options: Export, context: Context) -> Dataset:
    world, path = context.world, options.like
    chosen = read_features(options.features, world)
    like = path and world.on_root(lambda: read_preparation(path))
    # Raw documents are weighted as those were that the features were chosen from.
    if not like and chosen and not are_dataset_files([options.file], world):
        like = (
            chosen.preparation if chosen.preparation and chosen.preparation.of_documents else None
        )
    raw = (
        load_like([options.file], like, options, world)
        if like
        else load_all([options.file], options, world)
    )
    dataset = fit_preparation(raw, world)
    if not chosen:
        return dataset
    if raw.holds_counts and not chosen.are_from(dataset.preparation):
        raise InputError(
            f"{options.features} does not hold the IDF of the documents that it was chosen from; "
            "give --like and their dataset file or model"
        )
    columns = chosen.columns_in(dataset.preparation)
    return cut_down(dataset, columns, chosen.provenance)


def _training_classes(options: Export, own: Strings) -> Strings:
    """Return the classes to number first, so that test data which lacks one is numbered alike."""
    for path in filter(None, (options.like, options.features)):
        if classes := read_header(path).values.get("classes"):
            return strings(classes)
    like = None
    with suppress(InputError):  # A raw source has no header.
        like = read_header(options.file).options.get("like")
    if like and not are_whole_numbers(own):
        raise InputError(f"add --like {like}, so that the classes get the same numbers as there")
    return own


def _describe(dataset: Dataset, output: Path, world: World) -> Summary:
    n_rows = world.total(dataset.n_rows)
    values = {
        "kind": dataset.kind,
        "n_rows": n_rows,
        "n_features": dataset.n_features,
        "classes": dataset.classes.names.tolist(),
        "class_sizes": dataset.classes.sizes(world).tolist(),
        "notes": list(map(in_flags, dataset.notes)),
    }
    line = f"Wrote {n_rows:,} rows with {dataset.n_features:,} features to {output}."
    return Summary(values, [*dataset.notes, line])
