"""`hpcfs select -k auto`: settle k on the training rows, before the selection proper."""

from functools import partial

from hpcfs.cli.checkpoint import Checkpoint
from hpcfs.cli.context import Context
from hpcfs.cli.options import Select
from hpcfs.cli.summary import Summary, table
from hpcfs.core.errors import InputError
from hpcfs.core.timing import timed
from hpcfs.data.dataset import Dataset
from hpcfs.data.provenance import unchecked_note, unrecorded
from hpcfs.evaluation.auto_k import Curve, ladder, score_ladder
from hpcfs.evaluation.compare import Tally
from hpcfs.evaluation.trials import Design
from hpcfs.io.loading import load_held_in
from hpcfs.selection.criteria import Scoring
from hpcfs.selection.select import require_memory
from hpcfs.text.preparing import fit_preparation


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
        options, world = self._options, self._context.world
        raw = load_held_in(options.data, options, world).for_learning(world)
        self._unchecked = [] if options.holdout else unrecorded(raw.preparation.provenance)
        ks = ladder(max(min(options.max_k, raw.n_features), 1))
        design = Design((options.criterion,), ks, Scoring.of(options)).naming(
            options, raw.preparation
        )
        if len(design.include) > options.max_k:
            raise InputError(
                f"--include names {len(design.include)} features; raise --max-k to that"
            )
        require_memory(raw, options.criterion, design.ks[-1], options, world)
        start, guard = self._checkpoint.load(), partial(self._checkpoint.guard, always=True)
        with timed("compute"):
            curve = score_ladder(raw, design, options.tolerance, options.seed, world, start, guard)
            self._curve = curve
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
