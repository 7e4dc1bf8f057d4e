"""`hpcfs reduce`: find a neighborhood reduct, and store it with the table that it came from."""

from dataclasses import replace

from hpcfs.data.dataset import Dataset
from hpcfs.data.folds import held_out
from hpcfs.data.provenance import merged
from hpcfs.errors import InputError
from hpcfs.io.features import find_columns, read_features
from hpcfs.options.commands import Reduce
from hpcfs.options.reduction import Reducing
from hpcfs.parallel.world import World
from hpcfs.roughset.explain import explain
from hpcfs.roughset.record import ReductRecord, record_of
from hpcfs.roughset.reduce import find_reduct
from hpcfs.roughset.result import Search
from hpcfs.steps import needs
from hpcfs.steps.checkpoint import Checkpoint
from hpcfs.steps.context import Context
from hpcfs.steps.inputs import load_training
from hpcfs.steps.leaks import own_fitting
from hpcfs.steps.ledger import EMPTY, batch_fingerprint, with_batch
from hpcfs.steps.reduct_summary import describe
from hpcfs.steps.summary import Summary


def run(options: Reduce, context: Context) -> Summary:
    world = context.world
    chosen = read_features(options.features, world)
    earlier = chosen.provenance if chosen else ()
    dataset = load_training(options, context, earlier)
    preparation, n_read = dataset.preparation, world.total(len(dataset.y))
    columns = find_columns(chosen, options.features, preparation) if chosen else None
    include = preparation.find(options.include, "--include")
    exclude = preparation.find(options.exclude, "--exclude")
    if options.sample:
        dataset = _sample(dataset, options.sample, options.seed, world)
    needs.to_reduce(dataset, columns, len(exclude), world)

    checkpoint = Checkpoint(context, options.output, Search)
    start = checkpoint.load()
    with context.timed("compute"):
        reducing = Reducing.of(options)
        reduct = find_reduct(
            dataset, reducing, world, columns, include, exclude, start, checkpoint.guard
        )
        explanation = explain(reduct, len(dataset.classes), world)

    with context.timed("write"):
        space, ids = reduct.space, None if dataset.ids is None else world.concatenate(dataset.ids)
        digest = batch_fingerprint(space.cells, dataset.classes[space.y], ids)
        ledger = with_batch(EMPTY, digest, len(space.y), ids)
        ledger = replace(ledger, next_id=max(ledger.next_id, n_read))
    record = replace(
        record_of(reduct, preparation, dataset.classes, ledger),
        explanation=explanation,
        provenance=merged(preparation.provenance, earlier, own_fitting(dataset.digests, context)),
    )
    summary = _summarise(record, dataset, start, world.size)
    context.save(options.output, "reduct", record, summary)
    checkpoint.discard()
    return summary


def _sample(dataset: Dataset, share: float, seed: int, world: World) -> Dataset:
    """Keep a share of each class, and at least one row of it, under the ids that they had."""
    try:
        # Unlike those held out, the other rows always include one of every class.
        left_out = held_out(replace(dataset, groups=None), 1 - share, seed, world)
    except InputError:
        raise InputError(f"--sample {share:g} leaves out none of so few rows; drop it") from None
    n_rows, n_left_out = world.total(len(left_out)), world.total(int(left_out.sum()))
    note = f"Sampled {n_rows - n_left_out:,} of {n_rows:,} rows; all that follows is about those."
    ids = dataset.row_ids(world.offset(len(left_out)))
    return replace(dataset, ids=ids, notes=(*dataset.notes, note)).take(~left_out)


def _summarise(record: ReductRecord, dataset: Dataset, start: Search | None, ranks: int) -> Summary:
    reduct, described = record.reduct, describe(record)
    resumed = start.rounds if start else 0
    lines = [*dataset.notes]
    if resumed:
        lines.append(f"Resumed from a checkpoint, after {resumed:,} rounds.")
    if ranks > 1:
        size = reduct.space.cells.nbytes / 2**20
        lines.append(f"The columns in use ({size:,.1f} MiB) were replicated for all {ranks} ranks.")
    forward = reduct.in_dataset(reduct.search.forward).tolist()
    values = described.values | {"forward": forward, "resumed_from": resumed}
    return Summary(values, [*lines, *described.lines])
