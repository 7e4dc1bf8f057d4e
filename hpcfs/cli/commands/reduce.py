"""`hpcfs reduce`: find a neighborhood reduct, and store it with the table that it came from."""

from hpcfs.cli.checkpoint import Checkpoint
from hpcfs.cli.context import Context
from hpcfs.cli.options import Reduce
from hpcfs.cli.reduct_summary import describe
from hpcfs.cli.summary import Summary
from hpcfs.cli.wild_summary import wild_cell_lines
from hpcfs.core.timing import timed
from hpcfs.data.dataset import Dataset
from hpcfs.data.folds import sample
from hpcfs.io.loading import are_dataset_files, included_and_excluded, load_training
from hpcfs.io.store.features import read_features
from hpcfs.roughset.options import Exploring, Reducing
from hpcfs.roughset.record import ReductRecord
from hpcfs.roughset.reduce import find_reduct, require_classes, require_memory
from hpcfs.roughset.result import SearchState
from hpcfs.roughset.row_index import RowIndex

_STRETCHING = "They stretch the range that δ is a share of; mend them, or give --missing."


def run(options: Reduce, context: Context) -> Summary:
    world = context.world
    chosen = read_features(options.features, world)
    earlier = chosen.provenance if chosen else ()
    if chosen and not are_dataset_files(options.data, world):
        options = chosen.with_their_terms(options)
    dataset = load_training(options.data, options, world, earlier).numbered(world)
    require_classes(dataset)
    preparation, classes = dataset.preparation, dataset.classes.names
    columns = chosen.columns_in(preparation) if chosen else None
    include, exclude = included_and_excluded(options, preparation, world)
    if options.sample:
        dataset = sample(dataset, options.sample, options.seed, world)
    require_memory(dataset, columns, len(exclude), world)

    checkpoint = Checkpoint(context, options.output, SearchState)
    start, reducing = checkpoint.load(), Reducing.of(options)
    with timed("compute"):
        reduct = find_reduct(
            dataset,
            reducing,
            world,
            columns,
            include,
            exclude,
            start,
            checkpoint.checkpointed,
            to_explain=True,
        )
        labels, ids = classes[reduct.space.y], dataset.all_ids(world)
        rows = RowIndex(next_id=dataset.next_id).with_batch(reduct.space.cells, labels, ids)
        provenance = context.provenance(dataset, earlier)
        record = ReductRecord(reduct, preparation, classes, rows, provenance=provenance)
        record = record.explained(world).explored(Exploring.of(options), world)
    wild = wild_cell_lines(dataset, reduct.space.scale.columns, world, _STRETCHING)
    summary = _summarise(record, dataset.with_notes(*wild), start, world.size)
    summary = context.save(options.output, "reduct", record, summary)
    checkpoint.discard()
    return summary


def _summarise(
    record: ReductRecord, dataset: Dataset, start: SearchState | None, ranks: int
) -> Summary:
    reduct = record.reduct
    resumed = start.rounds if start else 0
    lines = [*dataset.notes]
    if resumed:
        lines.append(f"Resumed from a checkpoint, after {resumed:,} rounds.")
    if ranks > 1:
        size = reduct.space.cells.nbytes / 2**20
        lines.append(f"The columns in use ({size:,.1f} MiB) were replicated for all {ranks} ranks.")
    forward = reduct.in_dataset(reduct.search.forward).tolist()
    return Summary({"forward": forward, "resumed_from": resumed}, lines) + describe(record)
