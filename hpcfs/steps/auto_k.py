"""`hpcfs select -k auto`: settle k on the training rows, before the selection proper."""

from functools import partial

from hpcfs.data.dataset import Dataset
from hpcfs.data.labels import for_learning, refuse_measurement
from hpcfs.data.preparing import fit_preparation, unfitted
from hpcfs.data.provenance import unrecorded
from hpcfs.errors import InputError
from hpcfs.evaluation.auto_k import Curve, ladder, score_ladder
from hpcfs.evaluation.compare import Tally
from hpcfs.evaluation.trials import Design
from hpcfs.options.commands import Select
from hpcfs.options.selection import Scoring
from hpcfs.steps import needs
from hpcfs.steps.checkpoint import Checkpoint
from hpcfs.steps.context import Context
from hpcfs.steps.inputs import features_named, held_in, load_raw
from hpcfs.steps.leaks import refuse_seen_folds, unchecked_note
from hpcfs.steps.summary import Summary, table


class AutoK:
    """The search for k. Its checkpoint outlives it, so that a resumed selection has the same k."""

    def __init__(self, options: Select, context: Context) -> None:
        self._options, self._context = options, context
        beside = options.output.with_name(options.output.name + ".auto")
        self._checkpoint = Checkpoint(context, beside, Tally)
        self._curve: Curve
        self._unchecked: list[str]

    def load_and_choose(self) -> tuple[Dataset, int]:
        """Return the rows as `load_training` would, and the k for them."""
        options, context, world = self._options, self._context, self._context.world
        raw = load_raw(options.data, context)
        refuse_measurement(raw, world)
        raw = for_learning(held_in(raw, context), world)
        refuse_seen_folds(raw, context)
        self._unchecked = [] if options.holdout else unrecorded(raw.preparation.provenance)
        design, start = self._design(raw), self._checkpoint.load()
        needs.to_select(options, raw, design.ks[-1], world)
        guard = partial(self._checkpoint.guard, always=True)
        with context.timed("compute"):
            curve = score_ladder(raw, design, options.tolerance, options.seed, world, start, guard)
            self._curve = curve
            raw = unfitted(raw) if options.holdout else raw
            return fit_preparation(raw, world), int(curve.k[curve.chosen])

    def explain(self, summary: Summary) -> Summary:
        """Add the curve that decided k to the selection's summary."""
        curve = self._curve
        ks, scores, best = curve.k.tolist(), curve.macro_f1.tolist(), int(curve.macro_f1.argmax())
        marks = {best: "best", curve.chosen: "chosen"}
        rows = [(f"{k:,}", f"{scores[at]:.2%}", marks.get(at, "")) for at, k in enumerate(ks)]
        lines = [
            f"-k auto chose {ks[curve.chosen]:,}: the fewest within {100 * curve.tolerance:g} "
            f"point{'s' * (curve.tolerance != 0.01)} of the best macro-F1, by a linear SVM on "
            f"{curve.folds} fold{'s' * (curve.folds > 1)} held out of the training rows.",
            *table([("k", "macro-F1", ""), *rows]),
        ]
        if curve.n_repeated:
            fresh = curve.without_repeats[curve.chosen]
            lines.append(
                f"Held-out rows that repeat a training row: {curve.n_repeated:,}. Without them, "
                + ("none is left." if fresh is None else f"the chosen k scores {fresh:.2%}.")
            )
        lines += unchecked_note(self._unchecked)
        if ks[best] == self._options.max_k:
            lines.append("The score was still rising at --max-k; raise it to look further.")
        values = {"chosen": ks[curve.chosen], "k": ks, "macro_f1": scores}
        values |= {"folds": curve.folds, "tolerance": curve.tolerance}
        values |= {
            "n_repeated": curve.n_repeated,
            "macro_f1_without_repeats": curve.without_repeats,
        }
        return Summary(summary.values | {"auto_k": values}, [*summary.lines, *lines])

    def discard(self) -> None:
        """Delete the checkpoint, once the selection has been written."""
        self._checkpoint.discard()

    def _design(self, raw: Dataset) -> Design:
        options, preparation = self._options, raw.preparation
        include, exclude = features_named(options, preparation)
        if len(include) > options.max_k:
            raise InputError(f"--include names {len(include)} features; raise --max-k to that")
        return Design(
            criteria=(options.criterion,),
            ks=ladder(max(len(include), 1), max(min(options.max_k, raw.n_features), 1)),
            scoring=Scoring.of(options),
            include=include,
            exclude=exclude,
        )
