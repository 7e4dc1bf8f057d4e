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

_TABLES = {"wine": "load_wine", "breast-cancer": "load_breast_cancer"}
_SUBPACKAGES = (
    "fft integrate interpolate io linalg ndimage optimize signal sparse spatial special stats"
)
# What follows these headings names the subpackage, which is the label.
_GIVEAWAY = re.compile(r"^\s*(See [Aa]lso|Examples)\s*\n\s*-{3,}", re.MULTILINE)


def read_example(path: Path) -> Sheet:
    """Return `example:NAME` as if it had been read from a file."""
    name = str(path).removeprefix(EXAMPLE_PREFIX)
    if name == "scipy-docs":
        columns = _scipy_docstrings()
    elif name in _TABLES:
        from sklearn import datasets

        bunch = getattr(datasets, _TABLES[name])()
        columns = dict(zip(bunch.feature_names, bunch.data.T, strict=True))
        columns["label"] = bunch.target_names[bunch.target]
    else:
        known = ", ".join(EXAMPLE_PREFIX + name for name in ("scipy-docs", *_TABLES))
        raise InputError(f"there is no {path}; the examples are {known}")
    frame = frame_of([*map(pl.Series, columns.values())])
    return Sheet(path, [*map(str, columns)], frame, lambda row: f"{path}, row {row}")


def _scipy_docstrings() -> dict[str, Any]:
    documents: dict[str, tuple[str, str]] = {}
    with warnings.catch_warnings(action="ignore"):
        for subpackage in _SUBPACKAGES.split():
            module = importlib.import_module(f"scipy.{subpackage}")
            for name in sorted(module.__all__):
                member = getattr(module, name)
                if callable(member) and member.__doc__:
                    text = _GIVEAWAY.split(inspect.cleandoc(member.__doc__))[0].strip()
                    documents.setdefault(text, (f"{subpackage}.{name}", subpackage))
    ids, labels = zip(*documents.values(), strict=True)
    return {"id": ids, "label": labels, "text": list(documents)}
