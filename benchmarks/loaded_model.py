"""The size and speed of a loaded model of 200 terms, beside the same pipeline in scikit-learn."""

import argparse
import pickle
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import hpcfs
from benchmarks import measure
from benchmarks.inputs import Inputs
from benchmarks.page import markdown

K, SENTENCES, WORDS_IN_SENTENCE = 200, 500, 20


def seconds(predict, X):
    start = time.perf_counter()
    predict(X)
    return time.perf_counter() - start


def rows(name, inputs):
    path, terms = inputs.scratch / f"{name}.model.h5", inputs.selection(name, K)
    measure.hpcfs("train", inputs.dataset(name), "--features", terms, "-o", path)
    train, (texts, y) = hpcfs.read(inputs.source(name)), hpcfs.read(inputs.source(name, "test"))
    # The peer too counts only the chosen terms.
    vectorizer = TfidfVectorizer(vocabulary=hpcfs.load(path).features, sublinear_tf=True)
    pickled = pickle.dumps(make_pipeline(vectorizer, LinearSVC()).fit(*train))
    sentences = [" ".join(text.split()[-WORDS_IN_SENTENCE:]) for text in texts[:SENTENCES]]
    contenders = {
        "hpcfs": (lambda: hpcfs.load(path), path.stat().st_size),
        "scikit-learn": (lambda: pickle.loads(pickled), len(pickled)),
    }
    for title, (load, size) in contenders.items():
        accuracy = np.mean(load().predict(texts) == y)
        # A fresh model each time, which has met none of the words.
        batch = min(seconds(load().predict, texts) for _ in range(3))
        predict = load().predict
        one = np.median([seconds(predict, [sentence]) for sentence in sentences])
        cells = (
            f"{size / 1000:,.0f} kB",
            f"{1000 * one:.2f} ms",
            f"{1000 * batch:,.0f} ms",
            f"{accuracy:.1%}",
        )
        yield [f"{name}, {len(texts):,} documents", title, *cells]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.loaded_model", description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with text/ of real data")
    parser.add_argument("corpora", nargs="*", default=["20ng", "sms_spam"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        inputs = Inputs(options.data, Path(scratch))
        heading = ["Input", "Model", "File", "One sentence", "All documents", "Accuracy"]
        print(markdown(heading, (row for name in options.corpora for row in rows(name, inputs))))


if __name__ == "__main__":
    main()
