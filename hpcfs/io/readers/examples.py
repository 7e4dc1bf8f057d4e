"""The built-in sources, which come from the installed SciPy and scikit-learn."""

import importlib
import inspect
import re
import warnings
from pathlib import Path
from typing import Any

import polars as pl

from hpcfs.core.errors import InputError
from hpcfs.io.paths import EXAMPLE_PREFIX
from hpcfs.io.readers.sheets import Sheet, frame_of

_DOCUMENTS = ("scipy-docs", "scipy-tags")
_TABLES = {"wine": "load_wine", "breast-cancer": "load_breast_cancer", "diabetes": "load_diabetes"}
_SUBPACKAGES = (
    "fft integrate interpolate io linalg ndimage optimize signal sparse spatial special stats"
)
# What follows these headings names the subpackage, which is the label.
_GIVEAWAY = re.compile(r"^\s*(See [Aa]lso|Examples)\s*\n\s*-{3,}", re.MULTILINE)
_IMPORTED = re.compile(rf">>> (?:from|import) .*?\b({_SUBPACKAGES.replace(' ', '|')}|matplotlib)\b")


def read_example(path: Path) -> Sheet:
    """Return `example:NAME` as if it had been read from a file."""
    name, learnt = str(path).removeprefix(EXAMPLE_PREFIX), {}
    if name in _DOCUMENTS:
        ids, subpackages, tags, texts = zip(*_scipy_docstrings(), strict=True)
        labels = subpackages if name == "scipy-docs" else tags
        columns: dict[str, Any] = {"id": ids, "label": labels, "text": texts}
    elif name in _TABLES:
        from sklearn import datasets

        load = getattr(datasets, _TABLES[name])
        bunch = load(scaled=False) if name == "diabetes" else load()
        columns = dict(zip(bunch.feature_names, bunch.data.T, strict=True))
        if "target_names" in bunch:
            columns["label"] = bunch.target_names[bunch.target]
        else:
            columns["label"], learnt = bunch.target, {"target": "numbers"}
    else:
        known = ", ".join(EXAMPLE_PREFIX + name for name in (*_DOCUMENTS, *_TABLES))
        raise InputError(f"there is no {path}; the examples are {known}")
    frame = frame_of([*map(pl.Series, columns.values())])
    return Sheet(path, [*map(str, columns)], frame, lambda row: f"{path}, row {row}", learnt=learnt)


def _scipy_docstrings() -> list[tuple[str, str, list[str], str]]:
    """Return each one's id, subpackage, tags and text. The tags are told by what is cut off."""
    documents: dict[str, tuple[str, str, list[str], str]] = {}
    with warnings.catch_warnings(action="ignore"):
        for subpackage in _SUBPACKAGES.split():
            module = importlib.import_module(f"scipy.{subpackage}")
            for name in sorted(module.__all__):
                member = getattr(module, name)
                if callable(member) and member.__doc__:
                    text, *rest = _GIVEAWAY.split(inspect.cleandoc(member.__doc__))
                    tags = sorted({subpackage, *_IMPORTED.findall("".join(rest))})
                    document = f"{subpackage}.{name}", subpackage, tags, text.strip()
                    documents.setdefault(text.strip(), document)
    return list(documents.values())
