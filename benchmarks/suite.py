"""What is measured, on which inputs, and against which peers."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import NamedTuple

from benchmarks.inputs import CATEGORIES, Inputs
from benchmarks.measure import Figures, best_of, hpcfs, python

DELTA = 0.15
TABLE_KS = {
    "500,000 × 50": 20,
    "50,000 × 500": 50,
    "5,000 × 5,000": 100,
    "200 × 200,000": 20,
    "letter": 10,
    "madelon": 20,
    "isolet": 50,
    "leukemia": 20,
}
PEER_NAMES = {
    "scipy_renyi": "plain SciPy",
    "scipy_reduct": "plain SciPy",
    "numpy_renyi": "plain NumPy",
    "l1_svm": "L1 LinearSVC",
    "fastcan": "fastcan",
    "mrmr": "mrmr-selection, 2,000 terms",
    "filter_scores": "SelectKBest",
    "linear_svc": "LinearSVC",
    "svc": "SVC",
    "brute_knn": "KNeighborsClassifier",
    "topn_knn": "sparse_dot_topn",
    "tfidf": "TfidfVectorizer",
    "chi2_job": "chi² and LinearSVC",
}


class Case(NamedTuple):
    section: str
    task: str
    input: str
    measure: Callable[[], Figures]
    """Returns `one` and `two` (ranks), and `peers` by name."""


def cases(inputs: Inputs) -> Iterator[Case]:
    """List every case. Nothing is prepared until one is measured."""
    sections = {"classes": _classes, "tables": _tables, "commands": _commands, "jobs": _jobs}
    for section, rows in sections.items():
        for task, name, measure in rows(inputs):
            yield Case(section, task, name, partial(measure, name))


Row = tuple[str, str, Callable[[str], Figures]]


def _classes(inputs: Inputs) -> Iterator[Row]:
    def fit(ours: str, peers: list[str], *more: object) -> Callable[[str], Figures]:
        return lambda name: _race(ours, peers, inputs.dataset(name), *more)

    def classify(ours: str, peers: list[str], k: int = 0) -> Callable[[str], Figures]:
        def measure(name: str) -> Figures:
            selection = [inputs.selection(name, k)] if k else []
            return _race(
                ours, peers, inputs.dataset(name), inputs.dataset(name, "test"), *selection
            )

        return measure

    def update(rows: int, batch: int, name: str) -> Figures:
        figures = _trial("ours.update", inputs.dataset(name), DELTA, rows, batch)
        fresh = _trial("ours.reduce", inputs.dataset(name), DELTA)
        each = figures | {"seconds": figures["seconds"] * batch / rows}
        return {"one": each, "peers": {"a fresh reduction": fresh | {"quality": ""}}}

    for name in ("20ng", "arxiv20", "shopping_zh", "sms_spam"):
        yield "select 1,000", name, fit("select", ["scipy_renyi", "l1_svm"], 1000)
    yield "select 1,000", "wide", fit("select", ["scipy_renyi"], 1000)
    yield "select 200", "r8", fit("select", ["scipy_renyi", "fastcan"], 200)
    yield "select 1,000, 4 subsets", "arxiv20", fit("select", [], 1000, "renyi", 4)
    yield "mRMR 200", "r8", fit("select", ["mrmr"], 200, "mrmr")
    for criterion in ("chi2", "anova"):
        for name in ("20ng", "arxiv20"):
            yield f"{criterion} 1,000", name, fit("select", ["filter_scores"], 1000, criterion)
    for name in ("wine", "waveform", "spambase", "letter", "isolet", "shuttle"):
        yield "reduce", name, fit("reduce", ["scipy_reduct"], DELTA)
    for name in ("waveform", "letter"):
        yield "add 1 row", name, partial(update, 200, 1)
        yield "add 1,000 rows", name, partial(update, 1000, 1000)
    for name in ("20ng", "arxiv20", "shopping_zh", "sms_spam"):
        yield "SVM, 2,000 terms", name, classify("svm", ["linear_svc"], 2000)
    yield "SVM, all terms", "20ng", classify("svm", ["linear_svc"])
    for name in ("letter", "shuttle"):
        yield "cascade", name, fit("cascade", ["svc"])
    for task, ours in (("KNN", "knn"), ("RS-KNN", "rsknn")):
        for name in ("20ng", "arxiv20", "shopping_zh", "sms_spam"):
            yield task, name, classify(ours, ["brute_knn", "topn_knn"])
        yield f"{task}, 500 terms", "20ng", classify(ours, ["brute_knn", "topn_knn"], 500)


def _tables(inputs: Inputs) -> Iterator[Row]:
    def select(peers: list[str], k: int, more: list[str], name: str) -> Figures:
        return _race("select", peers, inputs.dataset(name), k, *more)

    def svm(name: str) -> Figures:
        return _race("svm", ["linear_svc"], inputs.dataset(name), inputs.dataset(name, "test"))

    for name, k in TABLE_KS.items():
        yield f"select {k}", name, partial(select, ["numpy_renyi"], k, [])
    yield "select 1,000", "20,000 × 5,000", partial(select, [], 1000, [])
    for criterion in ("anova", "chi2", "mrmr", "jmi", "cmim"):
        is_filter = criterion in ("anova", "chi2")
        for name, k in list(TABLE_KS.items())[: None if is_filter else 4]:
            peers = ["filter_scores"] * is_filter
            yield f"{criterion} {k}", name, partial(select, peers, k, [criterion])
    for name in ("200 × 20,000", "5,000 × 5,000", "50,000 × 500"):
        yield "SVM", name, svm


def _commands(inputs: Inputs) -> Iterator[Row]:
    output = inputs.scratch / "output.h5"

    def command(*words: object) -> Figures:
        def run(ranks: int) -> Figures:
            output.unlink(missing_ok=True)
            return hpcfs(*words, "-o", output, ranks=ranks)

        return _on_one_and_two(run)

    def prepare(name: str) -> Figures:
        source = inputs.source(name)
        return command("prepare", source) | {"peers": _scripts(["tfidf"], source)}

    def select(k: int, peers: list[str], name: str) -> Figures:
        dataset = inputs.dataset(name)
        return command("select", dataset, "-k", k) | {"peers": _scripts(peers, dataset, k)}

    def reduce(k: int, name: str) -> Figures:
        words = ["--features", inputs.selection(name, k)] if k else ["--delta", DELTA]
        return command("reduce", inputs.dataset(name), *words)

    def train(name: str) -> Figures:
        files = inputs.dataset(name), inputs.dataset(name, "test"), inputs.selection(name, 2000)
        ours = command("train", files[0], "--features", files[2])
        return ours | {"peers": _scripts(["linear_svc"], *files)}

    def predict(classifier: str, name: str) -> Figures:
        return command("predict", inputs.model(name, classifier), inputs.dataset(name, "test"))

    def beside_import(measure: Callable[[str], Figures], name: str) -> Figures:
        importing = best_of(lambda: python("-c", "import sklearn.feature_selection"), "wall")
        return measure(name) | {"peers": {"import sklearn.feature_selection": importing}}

    def show_help(name: str) -> Figures:
        return {"one": best_of(lambda: python("-m", "hpcfs", "--help"), "wall")}

    yield "--help", "", partial(beside_import, show_help)
    yield "select 5", "wine", partial(beside_import, partial(select, 5, []))
    yield "select 200", "sms_spam", partial(beside_import, partial(select, 200, []))
    yield "reduce", "wine", partial(beside_import, partial(reduce, 0))
    for name in ("sms_spam", "20ng", "shopping_zh", "arxiv20", "wide"):
        yield "prepare", name, prepare
    yield "select 1,000", "20ng", partial(select, 1000, ["scipy_renyi"])
    yield "select 1,000", "arxiv20", partial(select, 1000, [])
    yield "select 20", "500,000 × 50", partial(select, 20, [])
    yield "select 3", CATEGORIES, partial(select, 3, [])
    yield "train", CATEGORIES, lambda name: command("train", inputs.dataset(name))
    for name in ("isolet", "shuttle", "adult", "clouds"):
        yield "reduce", name, partial(reduce, 0)
    yield "reduce, 500 terms", "20ng", partial(reduce, 500)
    yield "train, 2,000 terms", "20ng", train
    for classifier in ("svm", "knn", "rsknn"):
        yield f"predict, {classifier}", "arxiv20", partial(predict, classifier)


def _jobs(inputs: Inputs) -> Iterator[Row]:
    def job(name: str) -> Figures:
        def run(ranks: int) -> Figures:
            inputs.clear("results")
            figures = hpcfs("run", inputs.job(name, 1000), ranks=ranks)
            return figures | {"quality": f"{figures.pop('steps')[3]['accuracy']:.2%}"}

        sources = inputs.source(name), inputs.source(name, "test")
        return _on_one_and_two(run) | {"peers": _scripts(["chi2_job"], *sources, 1000, cores=2)}

    for name in ("sms_spam", "20ng", "shopping_zh", "arxiv20"):
        yield "run", name, job


@cache
def _trial(contender: str, *arguments: object, ranks: int = 1) -> Figures:
    return python("-m", "benchmarks.trial", contender, *arguments, ranks=ranks)


@cache
def _script(peer: str, *arguments: object, cores: int) -> Figures:
    words = "-m", "benchmarks.trial", "--once", f"peers.{peer}", *arguments
    return best_of(lambda: python(*words, threads=cores), "wall")


def _peers(peers: list[str], *arguments: object) -> Figures:
    return {PEER_NAMES[peer]: _trial(f"peers.{peer}", *arguments) for peer in peers}


def _scripts(peers: list[str], *arguments: object, cores: int = 1) -> Figures:
    return {PEER_NAMES[peer]: _script(peer, *arguments, cores=cores) for peer in peers}


def _race(ours: str, peers: list[str], *arguments: object) -> Figures:
    one, two = (_trial(f"ours.{ours}", *arguments, ranks=ranks) for ranks in (1, 2))
    return {"one": one, "two": two, "peers": _peers(peers, *arguments)}


def _on_one_and_two(run: Callable[[int], Figures]) -> Figures:
    kept = ("wall", "seconds", "peak_mib", "quality")
    runs = (best_of(partial(run, ranks), "wall", least=2) for ranks in (1, 2))
    one, two = ({key: figures[key] for key in kept if key in figures} for figures in runs)
    return {"one": one, "two": two}
