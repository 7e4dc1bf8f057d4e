"""Figures and methods in words, alike in the summary, the page and the tables."""

from collections.abc import Sequence
from typing import Any

from hpcfs.data.metrics import Score
from hpcfs.evaluation.comparison_record import Average


def visible(text: str) -> str:
    """Spell out control characters and the like, as `\\n`."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def scored_on(values: dict[str, Any]) -> str:
    """Say what was scored, from a comparison's summary."""
    repeats = values.get("repeats", 1)
    times = f", repeated {repeats:,} times" if repeats > 1 else ""
    return {
        "folds": f"by {values['folds']}-fold cross-validation{times}",
        "holdout": "on a held-out share",
        "test": "on a test set",
    }[values["scheme"]]


def mean_text(average: Average, score: Score, padded: bool = False) -> str:
    """Write a score as mean ± standard deviation, without its unit."""
    mean, deviation = score.bare(average.scores[score.name]), average.scores[f"{score.name}_sd"]
    return mean if deviation is None else f"{mean} ± {score.bare(deviation):>{4 if padded else 1}}"


def interval_text(interval: Sequence[float] | None, score: Score) -> str:
    return " to ".join(map(score.bare, interval or ()))


def p_text(p_value: float | None) -> str:
    return "" if p_value is None else "<0.001" if p_value < 0.001 else f"{p_value:.3f}"


def name_of_test(folds: int) -> str:
    return "corrected resampled t-test" if folds > 1 else "corrected jackknife t-test"


def about_tests(averages: Sequence[Average], main: Score, folds: int) -> list[str]:
    """Say what the p-values are, if there are any."""
    count = sum(average.p_value is not None for average in averages)
    adjusted = f", with Holm's adjustment for {count:,} tests" if count > 1 else ""
    line = (
        f"p tests {main.title} against {averages[0].method} at the same k: "
        f"a {name_of_test(folds)}{adjusted}."
    )
    return [line] if count else []
