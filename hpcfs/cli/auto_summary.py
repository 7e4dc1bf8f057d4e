"""What `select` says about a criterion or a k that it chose for itself."""

from hpcfs.cli.options import Select
from hpcfs.cli.summary import Summary, counted, table
from hpcfs.evaluation.auto_k import Curve
from hpcfs.evaluation.verdict import Standing, Verdict


def verdict_summary(verdict: Verdict) -> Summary:
    if not verdict.standings:
        return Summary({}, [f"On text, --criterion auto is {verdict.criterion}."])
    first = verdict.standings[0]
    rows = [["criterion", "k", *first.by_classifier, f"lead over {first.criterion}", ""]]
    for standing in verdict.standings:
        scores = (f"{score:.2%}" for score in standing.by_classifier.values())
        lead = "" if standing is first else _lead(standing)
        mark = "chosen" if standing.criterion == verdict.criterion else ""
        rows.append([standing.criterion, f"{standing.k:,}", *scores, lead, mark])
    lines = [
        f"--criterion auto took {verdict.criterion}, as judged by {verdict.classifier}. It keeps "
        f"{first.criterion} unless another leads by more than the noise.",
        f"Macro-F1 on {counted(verdict.folds, 'fold')} held out of the training rows:",
        *table(rows),
    ]
    if better := verdict.better:
        lines.append(
            f"The classifier {better.classifier} would suit this table better: with "
            f"{better.criterion} it scores {better.macro_f1:.2%}, a lead of {_lead(better)} points."
        )
    values = {
        "classifier": verdict.classifier,
        "folds": verdict.folds,
        "standings": [standing._asdict() for standing in verdict.standings],
        "better": better and better._asdict(),
    }
    return Summary({"auto_criterion": values}, lines)


def _lead(standing: Standing) -> str:
    return f"{100 * standing.lead:+.2f} ± {100 * standing.noise:.2f}"


def curve_summary(curve: Curve, classifier: str, options: Select) -> Summary:
    ks, scores, best = curve.k.tolist(), curve.macro_f1.tolist(), int(curve.macro_f1.argmax())
    marks = {best: "best", curve.chosen: "chosen"}
    rows = [(f"{k:,}", f"{scores[at]:.2%}", marks.get(at, "")) for at, k in enumerate(ks)]
    lines = [
        f"-k auto chose {ks[curve.chosen]:,}: the fewest within {100 * curve.tolerance:g} "
        f"{'point' if curve.tolerance == 0.01 else 'points'} of the best macro-F1, by {classifier} "
        f"on {counted(curve.folds, 'fold')} held out of the training rows.",
        *table([("k", "macro-F1", ""), *rows]),
    ]
    if curve.n_repeated:
        score = curve.without_repeats[curve.chosen]
        lines.append(
            f"Held-out rows that repeat a training row: {curve.n_repeated:,}. Without them, "
            + ("none is left." if score is None else f"the chosen k scores {score:.2%}.")
        )
    if ks[best] == options.max_k:
        lines.append("The score was still rising at --max-k; raise it to look further.")
    values = {"chosen": ks[curve.chosen], "k": ks, "macro_f1": scores}
    values |= {"folds": curve.folds, "tolerance": curve.tolerance, "n_repeated": curve.n_repeated}
    return Summary({"auto_k": values | {"macro_f1_without_repeats": curve.without_repeats}}, lines)
