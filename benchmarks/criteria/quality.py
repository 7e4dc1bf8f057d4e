"""Held-out macro-F1 with the columns that each criterion and each peer chooses."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.criteria import scoring
from benchmarks.criteria.memo import remembered
from benchmarks.criteria.peers import PEERS
from benchmarks.criteria.tables import SERIAL
from benchmarks.page import markdown
from hpcfs.data.dataset import Dataset
from hpcfs.evaluation.auto_criterion import JUDGES, hold_contest
from hpcfs.evaluation.trials import Design
from hpcfs.evaluation.verdict import decide
from hpcfs.selection.criteria import AUTO, CONTESTANTS, DEFAULT_CRITERION, Scoring
from hpcfs.selection.select import select_features, task_of

METHODS = (AUTO, *CONTESTANTS, *PEERS)
FEW_ROWS = 200


def fold_scores(table: Dataset, fold: int, folder: Path) -> np.ndarray:
    """Return `METHODS` × ks for one fold. Each step's result is kept in `folder`."""
    (train, test), ks = scoring.split(table, fold), scoring.ks_of(table)
    choosers = {name: partial(_select, name) for name in CONTESTANTS} | PEERS
    order = {
        name: remembered(folder / f"{name}.json", lambda c=choose: c(train, ks[-1]).tolist())
        for name, choose in choosers.items()
    }
    taken = remembered(folder / f"{AUTO}.json", lambda: _taken_by_auto(train, ks))

    def score(name: str, k: int) -> float:
        columns = sorted(order[taken[ks.index(k)] if name == AUTO else name][:k])
        path = folder / f"{'-'.join(map(str, columns))}.json"
        return remembered(path, lambda: scoring.macro_f1(train, test, np.array(columns)))

    return np.array([[score(name, k) for k in ks] for name in METHODS])


def _select(criterion: str, train: Dataset, k: int) -> np.ndarray:
    return select_features(train, task_of(train, criterion, k, Scoring(), SERIAL), SERIAL).columns


def _taken_by_auto(train: Dataset, ks: tuple[int, ...]) -> list[str]:
    """Return the criterion for each k. One contest holds the same predictions as one for each."""
    contest = hold_contest(train, Design(CONTESTANTS, ks), JUDGES["classes"], SERIAL)
    return [
        decide(
            replace(contest, ks=(k,), predicted=contest.predicted[:, [at]]), contest.classifiers
        ).criterion
        for at, k in enumerate(ks)
    ]


def report(scores: dict[str, np.ndarray], shapes: dict[str, tuple[int, int]]) -> str:
    """Return the table, given each real table's folds × `METHODS` × ks."""
    means = {name: own.mean(axis=(0, 2)) for name, own in scores.items()}
    rows = [[name, "{:,} × {:,}".format(*shapes[name]), *_cells(means[name])] for name in scores]
    larger = [name for name in scores if shapes[name][0] > FEW_ROWS]
    for title, names in (f"over {FEW_ROWS} rows", larger), ("all", list(scores)):
        mean = np.mean([means[name] for name in names], axis=0)
        rows.append([f"Mean, {title}", f"{len(names)} tables", *_cells(mean)])
    heading = ["Table", "Size", *(name if name in PEERS else f"`{name}`" for name in METHODS)]

    first, default = METHODS.index(AUTO), METHODS.index(DEFAULT_CRITERION)
    leads = {name: (own[:, first] - own[:, default]).mean(axis=1) for name, own in scores.items()}
    worst = min(leads, key=lambda name: leads[name].mean())
    error = leads[worst].std(ddof=1) / np.sqrt(len(leads[worst]))
    losses = sum(mean[first] < mean[-len(PEERS) :].max() for mean in means.values())
    return (
        f"{markdown(heading, rows)}\n\nSome peer beats `{AUTO}` on {losses} of these {len(scores)} "
        f"tables. Against `{DEFAULT_CRITERION}`, `{AUTO}` does worst on {worst}:\n"
        f"{leads[worst].mean():+.1f} points, with a standard error of {error:.1f} over the folds."
    )


def _cells(means: np.ndarray) -> list[str]:
    shown = means.round(1)
    return [f"**{mean}**" if mean == shown.max() else str(mean) for mean in shown]
