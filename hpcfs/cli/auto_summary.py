"""What `select` says about a criterion or a k that it chose for itself."""

from typing import Any

from hpcfs.cli.options import Select
from hpcfs.cli.summary import Summary, counted, table
from hpcfs.data.metrics import Score
from hpcfs.evaluation.auto_k import Curve
from hpcfs.evaluation.measures import MEASURES
from hpcfs.evaluation.uncertainty import Chance
from hpcfs.evaluation.verdict import Standing, Verdict


def verdict_summary(verdict: Verdict) -> Summary:
    if not verdict.chance:
        return Summary({}, [f"{verdict.unopposed}, --criterion auto is {verdict.criterion}."])
    first, main = verdict.standings[0], MEASURES[verdict.target].main
    rows = [["criterion", "k", *first.by_classifier, f"lead over {first.criterion}", ""]]
    for standing in verdict.standings:
        scores = (main.show(score, 2) for score in standing.by_classifier.values())
        lead = "" if standing is first else _lead(standing, main)
        mark = "chosen" if standing.criterion == verdict.criterion else ""
        rows.append([standing.criterion, f"{standing.k:,}", *scores, lead, mark])
    lines = [
        f"--criterion auto took {verdict.criterion}, as judged by {verdict.classifier}. It keeps "
        f"{first.criterion} unless another leads by more than the noise.",
        f"{main.capitalized} on {counted(verdict.folds, 'fold')} held out of the training rows:",
        *table(rows),
        *verdict.chance.warning(main),
    ]
    if (better := verdict.better) and verdict.chance.is_beaten:
        lines.append(
            f"The classifier {better.classifier} would suit this table better: with "
            f"{better.criterion} it scores {main.show(better.score, 2)}, a lead of "
            f"{_lead(better, main)}{' points' * main.is_share}."
        )
    values = {
        "classifier": verdict.classifier,
        "folds": verdict.folds,
        "standings": [_standing_values(standing, main) for standing in verdict.standings],
        "better": better and _standing_values(better, main),
    }
    return Summary({"auto_criterion": values | _chance_values(verdict.chance)}, lines)


def _lead(standing: Standing, main: Score) -> str:
    return f"{main.bare(standing.lead, 2, '+')} ± {main.bare(standing.noise, 2)}"


def _standing_values(standing: Standing, main: Score) -> dict[str, Any]:
    return {main.name if key == "score" else key: v for key, v in standing._asdict().items()}


def _chance_values(chance: Chance) -> dict[str, Any]:
    return {"chance": chance.score, "beats_chance": chance.is_beaten}


def curve_summary(curve: Curve, classifier: str, options: Select) -> Summary:
    assert curve.chance
    ks, scores, best = curve.k.tolist(), curve.scores.tolist(), int(curve.scores.argmax())
    main, marks = curve.measure.main, {best: "best", curve.chosen: "chosen"}
    rows = [(f"{k:,}", main.show(scores[at], 2), marks.get(at, "")) for at, k in enumerate(ks)]
    lines = [
        f"-k auto chose {ks[curve.chosen]:,}: the fewest within {main.gap(curve.tolerance)} "
        f"of the best {main.title}, by {classifier} "
        f"on {counted(curve.folds, 'fold')} held out of the training rows.",
        *table([("k", main.title, ""), *rows]),
        *curve.chance.warning(main),
    ]
    if curve.n_repeated:
        score = curve.without_repeats[curve.chosen]
        lines.append(
            f"Held-out rows that repeat a training row: {curve.n_repeated:,}. Without them, "
            + ("none is left." if score is None else f"the chosen k scores {main.show(score, 2)}.")
        )
    if ks[best] == options.max_k and curve.chance.is_beaten:
        lines.append("The score was still rising at --max-k; raise it to look further.")
    values = {"chosen": ks[curve.chosen], "k": ks, main.name: scores}
    values |= {"folds": curve.folds, "tolerance": curve.tolerance, "n_repeated": curve.n_repeated}
    values |= {f"{main.name}_without_repeats": curve.without_repeats}
    return Summary({"auto_k": values | _chance_values(curve.chance)}, lines)
