"""Other libraries as contenders. Each imports only what it uses, since start-up is timed too."""

import gzip
import json
from typing import Any

import numpy as np

from benchmarks.trial import Trial, accuracy, load, load_halves, load_queries, picks_digest

NEIGHBORS = 20


def _documents(path: str) -> tuple[list[str], np.ndarray]:
    with gzip.open(path, "rt", encoding="utf-8") as file:
        records = [json.loads(line) for line in file]
    return [record["text"] for record in records], np.array([record["label"] for record in records])


def _vectorizer(chinese: bool = False) -> Any:
    from sklearn.feature_extraction.text import TfidfVectorizer

    if chinese:
        import rjieba

        return TfidfVectorizer(
            sublinear_tf=True, min_df=2, tokenizer=rjieba.cut, token_pattern=None
        )
    return TfidfVectorizer(sublinear_tf=True, min_df=2)


def tfidf(source: str) -> Trial:
    return Trial(lambda: _vectorizer("_zh" in source).fit_transform(_documents(source)[0]))


def chi2_job(train: str, test: str, k: str) -> Trial:
    from sklearn.feature_selection import SelectKBest, chi2
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import Normalizer
    from sklearn.svm import LinearSVC

    def work() -> str:
        steps = _vectorizer("_zh" in train), SelectKBest(chi2, k=int(k)), Normalizer(), LinearSVC()
        pipeline = make_pipeline(*steps).fit(*_documents(train))
        texts, labels = _documents(test)
        return accuracy(pipeline.predict(texts), labels)

    return Trial(work, str)


def scipy_renyi(train: str, k: str) -> Trial:
    from benchmarks.baselines import renyi

    X, y = load(train)
    return Trial(lambda: renyi(X, y, int(k)))


def numpy_renyi(train: str, k: str) -> Trial:
    from benchmarks.baselines import dense_renyi

    X, y = load(train)
    return Trial(lambda: dense_renyi(X, y, int(k)), picks_digest)


def l1_svm(train: str, k: str) -> Trial:
    """At the first C of a rising ladder that keeps k terms. Finding that C is not timed."""
    from sklearn.svm import LinearSVC

    X, y = load(train)
    model = LinearSVC(penalty="l1", C=2 * int(k) / len(y))
    while model.fit(X, y).coef_.any(axis=0).sum() < int(k) and model.C < 1000:
        model.C *= 1.25
    return Trial(lambda: model.fit(X, y))


def fastcan(train: str, k: str) -> Trial:
    from fastcan import FastCan

    X, y = load(train)
    dense, targets = X.toarray(), np.eye(y.max() + 1)[y][:, 1:]
    return Trial(lambda: FastCan(n_features_to_select=int(k), verbose=0).fit(dense, targets))


def mrmr(train: str, k: str, criterion: str) -> Trial:
    """On the 2,000 terms with the best F only, since it needs them dense."""
    import pandas as pd
    from mrmr import mrmr_classif
    from sklearn.feature_selection import SelectKBest

    X, y = load(train)
    frame, labels = pd.DataFrame(SelectKBest(k=2000).fit_transform(X, y).toarray()), pd.Series(y)
    return Trial(lambda: mrmr_classif(frame, labels, int(k), n_jobs=1, show_progress=False))


def filter_scores(train: str, k: str, criterion: str) -> Trial:
    from sklearn.feature_selection import SelectKBest, chi2, f_classif

    X, y = load(train, unsigned=criterion == "chi2")
    selector = SelectKBest({"chi2": chi2, "anova": f_classif}[criterion], k=int(k))
    return Trial(lambda: selector.fit(X, y))


def scipy_reduct(train: str, delta: str) -> Trial:
    from benchmarks.baselines import reduct

    X, y = load(train)
    return Trial(lambda: reduct(X, y, float(delta)), lambda kept: f"{len(kept)} columns")


def linear_svc(train: str, test: str, selection: str = "") -> Trial:
    from sklearn.svm import LinearSVC

    (X, y), (X_test, y_test) = load(train, selection), load(test, selection)
    # By default a square table goes to the primal solver, which then takes minutes.
    model = LinearSVC(dual=X.shape[0] <= X.shape[1])
    return Trial(lambda: model.fit(X, y), lambda svc: accuracy(svc.predict(X_test), y_test))


def svc(table: str) -> Trial:
    from sklearn.svm import SVC

    X, y, X_test, y_test = load_halves(table)
    return Trial(lambda: SVC().fit(X, y), lambda fitted: accuracy(fitted.predict(X_test), y_test))


def brute_knn(train: str, test: str, selection: str = "") -> Trial:
    from sklearn.neighbors import KNeighborsClassifier

    model = KNeighborsClassifier(NEIGHBORS, metric="cosine", weights=lambda d: 1 + 1e-12 - d)
    model.fit(*load(train, selection))
    X_test, y_test = load_queries(test, selection)
    return Trial(lambda: model.predict(X_test), lambda predicted: accuracy(predicted, y_test))


def topn_knn(train: str, test: str, selection: str = "") -> Trial:
    from scipy.sparse import csr_matrix
    from sparse_dot_topn import sp_matmul_topn

    (X, y), (X_test, y_test) = load(train, selection), load_queries(test, selection)
    postings, queries, members = csr_matrix(X.T), csr_matrix(X_test), np.eye(y.max() + 1)[y]
    return Trial(
        lambda: (sp_matmul_topn(queries, postings, NEIGHBORS) @ members).argmax(axis=1),
        lambda predicted: accuracy(predicted, y_test),
    )
