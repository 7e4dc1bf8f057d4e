"""TF-IDF, one word at a time."""

import math
import re
import unicodedata
from collections import Counter

import numpy as np


def terms_of(text, pattern=r"\w\w+", keep_case=False, stop_words=(), ngrams=1):
    text = unicodedata.normalize("NFKC", text.replace("\0", " "))
    words = re.findall(pattern, text if keep_case else text.lower())
    words = [word for word in words if word.lower() not in stop_words]
    return [
        " ".join(words[start : start + length])
        for length in range(1, ngrams + 1)
        for start in range(len(words) - length + 1)
    ]


def fit(documents, tf="log", min_df=2, min_weight=0.0, max_features=None):
    """Return each kept term's IDF, from documents that are lists of terms."""
    frequency = Counter(term for document in documents for term in set(document))
    idf = {t: math.log(len(documents) / df) for t, df in frequency.items() if df >= min_df}
    heavy = [t for t in idf if max(_tf(d.count(t), tf) for d in documents) * idf[t] >= min_weight]
    commonest = sorted(heavy, key=lambda term: (-frequency[term], term))[:max_features]
    return {term: idf[term] for term in sorted(commonest)}


def matrix(documents, idf, tf="log"):
    rows = np.array([[_tf(d.count(term), tf) * idf[term] for term in idf] for d in documents])
    return np.array([row / (np.linalg.norm(row) or 1) for row in rows])


def _tf(count, tf):
    return 1 + math.log(count) if tf == "log" and count else count
