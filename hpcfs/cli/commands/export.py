"""`hpcfs export`: results and data for other programs, in the format of the output's suffix."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from hpcfs.cli.context import Context, dataset_values
from hpcfs.cli.options import HDF5_SUFFIXES, Export
from hpcfs.cli.summary import Summary, listing
from hpcfs.core.arrays import strings
from hpcfs.core.errors import InputError
from hpcfs.core.timing import timed
from hpcfs.data.columns import cut_down
from hpcfs.data.dataset import Dataset
from hpcfs.data.preparation import Preparation
from hpcfs.io.export.annotations import copy_annotations
from hpcfs.io.export.spreadsheets import COLUMNS_OF, write_csv
from hpcfs.io.export.svmlight import are_whole_numbers, class_numbers, write_svmlight
from hpcfs.io.loading import are_dataset_files, load_all, load_like
from hpcfs.io.store.datasets import read_preparation
from hpcfs.io.store.features import Features, read_features
from hpcfs.io.store.header import header_or_none, read_header
from hpcfs.io.store.results import read_result
from hpcfs.models.model import Model
from hpcfs.parallel.world import World
from hpcfs.text.preparing import fit_preparation

_SVMLIGHT = (".svm", ".svmlight", ".libsvm")
_TABLES = (".md", ".tex")


def run(options: Export, context: Context) -> Summary:
    world, suffix = context.world, options.output.suffix.lower()
    if options.more_files and suffix not in _TABLES:
        raise InputError("several files go only into one table; end the output in .md or .tex")
    if suffix in (".csv", ".svg", *_TABLES):
        return world.on_root(lambda: _export_result(options, suffix))
    if suffix not in HDF5_SUFFIXES + _SVMLIGHT:
        raise InputError(
            f"the name {options.output} tells no format; end it in .csv, .svg, .md or .tex for a "
            "result, or in .h5 or .svm for data"
        )
    dataset = _load(options, world)
    if options.writes_hdf5:
        summary = _describe(dataset, options, world)
        finish = partial(copy_annotations, options.file, dataset.preparation)
        return context.save_dataset(options.output, dataset, summary, finish=finish)

    known = world.on_root(lambda: _training_classes(options, dataset.target.names.tolist()))
    dataset = replace(dataset, target=dataset.target.renumbered_as(strings(known)))
    classes = dataset.target.names.tolist()
    numbers = class_numbers(classes, len(known))
    with timed("write"):
        write_svmlight(options.output, dataset, numbers, world)
    key = dict(zip(classes, numbers.tolist(), strict=True))
    shown = listing([f"{number}={label}" for label, number in key.items()])
    lines = (
        ["Its indices start at 1, and its labels are:", shown]
        if key
        else ["Its indices start at 1."]
    )
    return _describe(dataset, options, world) + Summary({"class_numbers": key}, lines)


def _export_result(options: Export, suffix: str) -> Summary:
    if options.features or options.like:
        raise InputError("--features and --like are for data; export it to a .h5 or .svm file")
    if suffix != ".csv":
        from hpcfs.cli.for_papers import export_plots, export_tables

        return export_tables(options) if suffix in _TABLES else export_plots(options)
    kind = read_header(options.file, *COLUMNS_OF, "dataset").kind
    if kind == "dataset":
        raise InputError(f"{options.file} is a dataset; export it to a .h5 or .svm file")
    columns = COLUMNS_OF[kind](options.file)
    with timed("write"):
        n_rows = write_csv(options.output, columns)
    lines = [f"Wrote {n_rows:,} rows to {options.output}, with the columns:", listing([*columns])]
    return Summary({"n_rows": n_rows, "fields": [*columns]}, lines)


def _load(options: Export, world: World) -> Dataset:
    paths, chosen, like = [options.file], read_features(options.features, world), None
    if options.like:
        like = world.on_root(partial(_preparation_like, options.like, chosen))
    elif chosen and chosen.preparation and chosen.preparation.of_documents:
        # Raw documents are weighted as those were that the features were chosen from.
        like = None if are_dataset_files(paths, world) else chosen.preparation
    raw = load_like(paths, like, options, world) if like else load_all(paths, options, world)
    dataset = fit_preparation(raw, world)
    if not chosen:
        return dataset
    if raw.holds_counts and not chosen.are_from(dataset.preparation):
        raise InputError(
            f"{options.features} does not hold the IDF of the documents that it was chosen from; "
            "give --like and their dataset file or model"
        )
    return cut_down(dataset, chosen.columns_in(dataset.preparation), chosen.provenance)


def _preparation_like(path: Path, chosen: Features | None) -> Preparation:
    """Documents are scaled over the whole vocabulary, of which a model may keep only a part."""
    preparation = read_preparation(path)
    if read_header(path).kind != "model" or read_result(path, Model).kept_terms is None:
        return preparation
    if chosen and chosen.preparation and chosen.preparation.vocabulary:
        return chosen.preparation
    raise InputError(
        f"{path} keeps only the terms that it uses; give --like its dataset or selection"
    )


def _training_classes(options: Export, own: list[str]) -> list[str]:
    """Return the classes to number first, so that test data which lacks one is numbered alike."""
    for path in filter(None, (options.like, options.features)):
        if classes := read_header(path).values.get("classes"):
            return classes
    header = header_or_none(options.file)
    if header and (like := header.options.get("like")):
        trained = header_or_none(Path(like))
        if not are_whole_numbers(own + (trained.values.get("classes", []) if trained else [])):
            raise InputError(f"add --like {like}, so that the classes are numbered as there")
    return own


def _describe(dataset: Dataset, options: Export, world: World) -> Summary:
    values = dataset_values(dataset, world)
    size = f"{values['n_rows']:,} rows with {dataset.n_features:,} features"
    return Summary(values, [*dataset.notes, f"Wrote {size} to {options.output}."])
