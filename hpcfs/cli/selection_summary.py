"""What `select` says about the features that it chose."""

from collections import Counter
from typing import Any

import numpy as np

from hpcfs.cli.summary import Summary, counted, listing, table
from hpcfs.core.arrays import Array
from hpcfs.evaluation.selection_record import SelectionRecord
from hpcfs.evaluation.uncertainty import LEVEL
from hpcfs.selection.criteria import CRITERIA
from hpcfs.selection.protocol import NOBODY, TIE, Selection

_ROWS_SHOWN = 10
_STABLE = 0.5
_BY_FEATURE = (
    *("features", "columns", "scores", "points_to", "category_names", "effect_sizes"),
    *("shares_inside", "shares_outside", "explained", "frequency", "p_values"),
)
_SHOWN = {
    "points_to": ("points to", ""),
    "effect_sizes": ("d", ".2f"),
    "shares_inside": ("inside", ".0%"),
    "shares_outside": ("outside", ".0%"),
    "frequency": ("frequency", ".0%"),
    "p_values": ("p", ".3g"),
}
"""The heading and the format of each column of the table."""


def selection_summary(record: SelectionRecord, resumed_from: int) -> Summary:
    """List the features, and say how much they explain and how far they can be trusted."""
    count, entry = len(record.columns), CRITERIA[record.criterion]
    arrays = {name: getattr(record, name) for name in _BY_FEATURE}
    values = {name: _listed(array) for name, array in arrays.items() if array is not None} | {
        "criterion": record.criterion,
        "subsets": record.subsets,
        "stop_reason": record.stop_reason,
        "resumed_from": resumed_from,
    }
    lines = [f"Chose {count:,} by {record.criterion}{':' if count else '.'}"]
    if count:
        lines += [listing(record.features.tolist()), *_first_features(record), *_headline(record)]
    if count and entry.subsets:
        lines.append(_voting(record))
    if resumed_from:
        lines.append(f"Rounds taken from an earlier run: {resumed_from:,}.")
    if record.stop_reason == "exhausted":
        lines.append("Stopped short of -k: every other column is constant, a copy, or excluded.")
    return Summary(values, lines) + _stability(record) + _significance(record)


def per_class_summary(
    record: SelectionRecord, plain: Selection, least: int, classes: list[str]
) -> Summary:
    """Say how the `plain` selection was changed, and which classes are still short of features."""
    pointed, share = Counter(record.points_to.tolist()), counted(least, "feature")
    short = [name for name in classes if pointed[name] < least]
    before, after = (dict.fromkeys(each.features.tolist()) for each in (plain, record))
    parts = {
        f"Added, so that each class has {share}:": [n for n in after if n not in before],
        "In place of:": [name for name in before if name not in after],
        f"Classes that fewer than {share} can point to:": short,
    }
    lines = [line for title, names in parts.items() if names for line in (title, listing(names))]
    return Summary({"short_classes": short} if short else {}, lines)


def _listed(array: Array) -> list[Any]:
    """JSON has no NaN."""
    return [None if cell != cell else cell for cell in array.tolist()]


def _first_features(record: SelectionRecord) -> list[str]:
    assert record.category_names is not None
    pairs = zip(record.features[:_ROWS_SHOWN], record.category_names, strict=False)
    columns = [["feature", *(f"{name} = {value}" if value else name for name, value in pairs)]]
    for name, (heading, style) in _SHOWN.items():
        if (array := getattr(record, name)) is not None:
            cells = _listed(array[:_ROWS_SHOWN])
            columns.append([heading, *("" if c is None else format(c, style) for c in cells)])
    return [
        "The first, with Cohen's d and the share of rows that have each, inside and outside:",
        *table(list(zip(*columns, strict=True))),
    ]


def _headline(record: SelectionRecord) -> list[str]:
    entry, scores = CRITERIA[record.criterion].for_target(record.target), record.scores
    if not entry.cumulative:
        return []
    name, total = (
        entry.score[0].upper() + entry.score[1:],
        f"{scores[-1]:.6f} {entry.unit}".rstrip(),
    )
    lines = [f"{name}: {total}."]
    if record.explained is not None:
        luck = "Noise explains some too; --permutations tells how much"
        if record.shuffled_explained is not None:
            luck = f"With shuffled labels that is {record.shuffled_explained:.1%}"
        lines = [
            f"They explain at least {record.explained[-1]:.1%} of the label's variance in these "
            f"rows.\n{luck}.",
            f"{name}: {total}. That is the model's figure, and may exceed what the label holds.",
        ]
    if (peak := int(np.argmax(scores >= scores.max() - TIE))) < len(scores) - 1:
        lines.append(
            f"It peaked at {scores[peak]:.6f} with {counted(peak + 1, 'feature')}; "
            "the later ones did not help."
        )
    return lines


def _voting(record: SelectionRecord) -> str:
    if (subsets := record.subsets) == 1:
        return "1 subset voted."
    voted = np.count_nonzero(record.nominees[:, 0] != NOBODY)
    majorities = np.count_nonzero(2 * record.votes > subsets)
    return f"{subsets} subsets voted, with a majority in {majorities:,} of {voted:,} rounds."


def _stability(record: SelectionRecord) -> Summary:
    if record.frequency is None or record.missed is None or record.missed_frequency is None:
        return Summary({}, [])
    missed = dict(zip(record.missed.tolist(), record.missed_frequency.tolist(), strict=True))
    stable = record.features[record.frequency >= _STABLE].tolist()
    samples = counted(record.half_samples, "half-sample")
    lines = [f"Chosen again in at least half of {samples}: {len(stable):,} of the features."]
    if missed:
        shown = listing([f"{name} {share:.0%}" for name, share in missed.items()], _ROWS_SHOWN)
        lines += ["Often chosen there, but not from all the rows:", shown]
    return Summary({"half_samples": record.half_samples, "missed": missed}, lines)


def _significance(record: SelectionRecord) -> Summary:
    if record.p_values is None or record.shuffled_gains is None:
        return Summary({}, [])
    count, k = len(record.shuffled_gains), record.significant_k
    shuffles = f"{counted(count, 'shuffle')} of the labels"
    if 1 / (1 + count) > LEVEL:
        line = f"{shuffles} cannot give p ≤ {LEVEL}; raise --permutations to 100 or more."
    elif not k:
        line = f"No round gains more than {shuffles} do (p > {LEVEL}): the features may be noise."
    else:
        passed = counted(int((record.p_values <= LEVEL).sum()), "round")
        line = f"Against {shuffles}, p ≤ {LEVEL} in {passed}."
        line += f" After k = {k:,} the gains are those of chance." * (k < len(record.columns))
    values = {"permutations": count, "significant_k": k}
    return Summary(values | {"shuffled_explained": record.shuffled_explained}, [line])
