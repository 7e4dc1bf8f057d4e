"""The built-in sources, which come from the installed SciPy and scikit-learn."""

import importlib
import inspect
import re
import warnings
from pathlib import Path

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
        columns = _bundled_table(_TABLES[name])
    else:
        known = ", ".join(EXAMPLE_PREFIX + name for name in ("scipy-docs", *_TABLES))
        raise InputError(f"there is no {path}; the examples are {known}")
    frame = frame_of(list(columns.values()))
    return Sheet(path, list(columns), frame, lambda row: f"{path}, row {row}")


def _bundled_table(loader: str) -> dict[str, pl.Series]:
    from sklearn import datasets

    bunch = getattr(datasets, loader)()
    features = zip(map(str, bunch.feature_names), map(pl.Series, bunch.data.T), strict=True)
    return dict(features, label=pl.Series(bunch.target_names[bunch.target].tolist()))


def _scipy_docstrings() -> dict[str, pl.Series]:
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
    return {"id": pl.Series(ids), "label": pl.Series(labels), "text": pl.Series(list(documents))}
