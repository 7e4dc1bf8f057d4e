"""One interface to pandas, Polars and Arrow frames, and for arrays that hold words."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from hpcfs.core.arrays import Array, Floats, is_missing
from hpcfs.core.errors import InputError


class Frame:
    """One rank's rows of a table whose columns each have a type."""

    def __init__(self, table: Any) -> None:
        self._is_pandas = hasattr(table, "iloc")
        self._table: Any
        if isinstance(table, np.ndarray):
            self._table, given = pl.DataFrame(list(map(_from_objects, table.T))), []
        else:
            self._table = table if self._is_pandas else _as_polars(table)
            given = list(self._table.columns)
        self.shape: tuple[int, int] = self._table.shape
        self.named = bool(given) and all(isinstance(name, str) for name in given)
        self.names: list[str] = given if self.named else list(map(str, range(self.shape[1])))
        dtypes = list(self._table.dtypes)
        kinds = [dtype.kind for dtype in dtypes] if self._is_pandas else list(map(_kind, dtypes))
        self.with_words = {place for place, kind in enumerate(kinds) if kind not in "biuf"}
        """The columns that hold neither numbers nor booleans."""
        self.boolean = {place for place, kind in enumerate(kinds) if kind == "b"}
        self.is_plain = all(isinstance(t, np.dtype) and t.kind in "iuf" for t in dtypes)
        """Whether it is a pandas frame that loses nothing as an array."""

    def columns(self, places: Sequence[int]) -> Any:
        """Return some columns, as a pandas frame if this is one, and else as Polars'."""
        return self._table.iloc[:, places] if self._is_pandas else self._table[:, places]

    def numbers(self, places: Sequence[int] | None = None) -> Floats:
        """Return some columns of numbers or booleans, or all, with NaN for a missing cell."""
        table = self._table if places is None else self.columns(places)
        if not self.shape[0]:  # Without rows, its columns may be of any type.
            return np.empty(table.shape)
        if self._is_pandas:
            return table.to_numpy(np.float64, na_value=np.nan)
        return table.cast(pl.Float64).to_numpy(order="c")

    def words(self, place: int) -> pl.Series:
        """Return a column as text, with null for a missing cell."""
        if self._is_pandas:
            column = self._table.iloc[:, place]
            # Polars spells the dates of every library, so that they are spelt alike.
            column = column if column.dtype.kind in "mM" else column.astype("string[pyarrow]")
            cells = pl.Series(pl.from_pandas(column))
        else:
            cells = self._table.to_series(place)
        if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary):
            raise InputError(
                f"column {self.names[place]!r} of X is of type {cells.dtype}; make it numbers or "
                "words, or drop it"
            )
        return cells.dt.to_string() if cells.dtype == pl.Duration else cells.cast(pl.String)

    def is_categorical(self, place: int) -> bool:
        """Tell whether a column's type says that even its numbers are categories."""
        if self._is_pandas:
            return self._table.iloc[:, place].dtype.name == "category"
        return self._table.to_series(place).dtype in (pl.Categorical, pl.Enum)


def _as_polars(table: Any) -> pl.DataFrame:
    """A dictionary of single values is one row."""
    if isinstance(table, pl.LazyFrame):
        return table.collect()
    if isinstance(table, Mapping) and not any(map(np.ndim, table.values())):
        table = [table]
    if isinstance(table, list | tuple):
        names = dict.fromkeys(name for row in table for name in row)
        table = {name: [row.get(name) for row in table] for name in names}
    if isinstance(table, Mapping):
        return pl.DataFrame({str(n): _from_objects(np.array(c, object)) for n, c in table.items()})
    return pl.DataFrame(table)


def _kind(dtype: pl.DataType) -> str:
    """Return NumPy's letter for a type of Polars."""
    return "b" if dtype == pl.Boolean else "f" if dtype.is_numeric() else "O"


def _from_objects(cells: Array) -> pl.Series:
    with suppress(TypeError, ValueError):
        if not any(isinstance(cell, bool | str) for cell in cells.tolist()):
            return pl.Series(cells.astype(np.float64))
    texts = [None if is_missing(cell) else str(cell) for cell in cells.tolist()]
    return pl.Series(texts, dtype=pl.String)
