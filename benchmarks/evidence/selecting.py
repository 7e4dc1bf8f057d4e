"""Count the false findings of `select --permutations`, and time it with `--stability`."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from benchmarks import baselines
from benchmarks.inputs import Inputs
from benchmarks.measure import python
from benchmarks.page import markdown
from benchmarks.trial import Trial, communicator, load

DATA_SETS, PERMUTATIONS, LEVEL = 200, 99, 0.05
PLANTED = 3


def wide_table(rng, shift):
    """Return 60 rows of 500 columns in correlated runs of 5, of which some may carry the class."""
    y = np.arange(60) % 2
    X = rng.normal(size=(60, 500)) + np.repeat(rng.normal(size=(60, 100)), 5, axis=1)
    X[:, :PLANTED] = rng.normal(size=(60, PLANTED)) + shift * y[:, np.newaxis]
    X[:, PLANTED:5] = rng.normal(size=(60, 5 - PLANTED))
    return X, y, None


def number(rng, shift):
    X, _, _ = wide_table(rng, 0)
    return X, shift * X[:, :PLANTED].sum(axis=1) + rng.normal(size=60), None


def subjects(rng, shift):
    """Return three near copies of each of 60 rows, with the row as their group."""
    (X, y, _), groups = wide_table(rng, shift), np.repeat(np.arange(60), 3)
    return X[groups] + 0.3 * rng.normal(size=(180, 500)), y[groups], groups


def narrow_table(rng, shift):
    y, X = np.arange(200) % 2, rng.normal(size=(200, 20))
    X[:, :PLANTED] += shift / 2 * y[:, np.newaxis]
    return X, y, None


def documents(rng, shift):
    """Return 300 documents of mostly rare terms, of which some may all but give the class away."""
    y = np.arange(300) % 2
    chances = np.tile(0.5 / np.arange(1, 1001) ** 0.6, (300, 1))
    chances[:, :PLANTED] = (0.05 + 0.3 * shift * y)[:, np.newaxis]
    return sparse.csr_array(normalize(rng.random(chances.shape) < chances)), y, None


CASES = {
    "renyi, 60 × 500": (wide_table, "renyi", DATA_SETS, PERMUTATIONS),
    "renyi, a number": (number, "renyi", DATA_SETS, PERMUTATIONS),
    "renyi, 60 groups of 3 rows": (subjects, "renyi", DATA_SETS, PERMUTATIONS),
    "renyi, 300 documents": (documents, "renyi", DATA_SETS, 19),
    "anova, 60 × 500": (wide_table, "anova", DATA_SETS, 19),
    "jmi, 200 × 20": (narrow_table, "jmi", DATA_SETS, 19),
}


def findings(name):
    """Return how often noise is significant, alone and beside signal, and how often signal is."""
    from hpcfs import FeatureSelector

    make, criterion, count, permutations = CASES[name]

    def significant(seed, shift):
        X, y, groups = make(np.random.default_rng([seed, shift > 0]), shift)
        selector = FeatureSelector(8, criterion=criterion, permutations=permutations, seed=seed)
        selector.fit(X, y, groups=groups)
        return selector.order_[selector.p_values_ <= LEVEL]

    alone = [len(significant(seed, 0)) > 0 for seed in range(count)]
    beside = [significant(seed, 2) for seed in range(count // 2)]
    shares = (
        alone,
        [(found >= PLANTED).any() for found in beside],
        [(found < PLANTED).any() for found in beside],
        [(found < PLANTED).sum() / PLANTED for found in beside],
    )
    return [name, str(permutations), *(f"{np.mean(share):.1%}" for share in shares)]


def ours(path, k, count):
    from hpcfs import FeatureSelector

    (X, y), comm = load(path), communicator()
    rows = np.array_split(np.arange(len(y)), comm.size)[comm.rank] if comm else slice(None)
    selector = FeatureSelector(int(k), stability=int(count), permutations=int(count), comm=comm)
    X, y = X[rows], y[rows]
    return Trial(
        lambda: selector.fit(X, y),
        lambda fit: str([*fit.frequency_.tolist(), *fit.p_values_.tolist()]),
    )


def plain_loop(path, k, count):
    (X, y), rng = load(path), np.random.default_rng(0)

    def work():
        for _ in range(int(count)):
            half = rng.permutation(len(y))[: len(y) // 2]
            baselines.dense_renyi(X[half], y[half], int(k))
            baselines.dense_renyi(X, rng.permutation(y), int(k))

    return Trial(work)


def speeds(inputs):
    def trial(name, *arguments, ranks=1):
        contender = f"evidence.selecting.{name}"
        return python("-m", "benchmarks.trial", contender, *arguments, ranks=ranks)

    for name, k, count in (("leukemia", 30, 200), ("20ng", 100, 10)):
        arguments = inputs.dataset(name), k, count
        one, two = (trial("ours", *arguments, ranks=ranks) for ranks in (1, 2))
        assert one["quality"] == two["quality"], "the ranks changed the answer"
        loop = trial("plain_loop", *arguments)["seconds"] if name == "leukemia" else None
        yield [
            f"{name}, k = {k}, {count} of each",
            f"{one['seconds']:.2f} s",
            f"{one['seconds'] / two['seconds']:.2f}×",
            f"{loop / one['seconds']:.1f}×" if loop else "",
        ]


def main() -> None:
    parser = argparse.ArgumentParser(prog=f"python -m {__spec__.name}", description=__doc__)
    parser.add_argument("part", choices=["findings", "speed"])
    parser.add_argument("--data", type=Path, help="a folder with text/ and tables/ of real data")
    parser.add_argument("--only", default="", help="count findings in the cases that hold this")
    options = parser.parse_args()
    if options.part == "findings":
        heading = [
            "Case",
            "Shuffles",
            "Noise alone",
            "Noise beside signal",
            "Any planted",
            "Each planted",
        ]
        print(markdown(heading, (findings(name) for name in CASES if options.only in name)))
        return
    with tempfile.TemporaryDirectory() as scratch:
        heading = ["Input", "1 rank", "Speed-up on 2 ranks", "Against a plain loop"]
        print(markdown(heading, speeds(Inputs(options.data, Path(scratch)))))


if __name__ == "__main__":
    main()
