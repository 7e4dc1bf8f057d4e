"""One label for each row of a sheet, from one column or from several."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from hpcfs.core.arrays import strings
from hpcfs.core.errors import InputError
from hpcfs.data.label_sets import LabelSets
from hpcfs.data.names import shorten
from hpcfs.io.readers import cells
from hpcfs.io.readers.coded import ITEM, Coded, as_list
from hpcfs.io.readers.forms import are_measurements
from hpcfs.io.readers.sheets import Sheet

_YES = ["1", "1.0", "+1", "true", "t", "yes", "y", "x"]
_NO = ["0", "0.0", "-1", "-1.0", "false", "f", "no", "n"]


def label_cells(sheet: Sheet, places: Sequence[int]) -> pl.Series:
    """Return the labels as text, with "" for none. Lists and several columns become `as_list`."""
    if len(places) > 1 and (marks := _sparse_marks(sheet, places)) is not None:
        sets = LabelSets(marks, strings(sheet.names[place] for place in places))
        return pl.Series([*map(as_list, sets.lists())], dtype=pl.String)
    if len(places) > 1:
        columns = (sheet.text(place, option="label") for place in places)
        names = [sheet.names[place] for place in places]
        lists = columns_as_lists(names, columns, sheet.frame.height, sheet.where)
        return pl.Series(lists, dtype=pl.String)
    if not is_list(column := sheet.column(places[0])):
        return sheet.text(places[0], option="label")
    return (ITEM + column.cast(pl.List(pl.String)).list.join(ITEM)).fill_null("")


def coded_cells(
    sheet: Sheet, places: Sequence[int], absent: Sequence[str], may_be_numbers: bool
) -> Coded:
    """Do as `label_cells`, for each spelling once. Those that are `absent` become ""."""
    if len(places) == 1:
        if (column := sheet.column(places[0])).dtype == pl.Float64:
            return Coded(column.to_numpy())
        numbers = cells.many_numbers(column) if may_be_numbers else None
        if numbers is not None and are_measurements(numbers.to_numpy()):
            return Coded(numbers.to_numpy())
    spellings, codes = cells.factorise(label_cells(sheet, places))
    return Coded(strings(spellings.set(spellings.is_in(absent), "").to_list()), codes.astype(int))


def _sparse_marks(sheet: Sheet, places: Sequence[int]) -> csr_array | None:
    """Return some columns as they are stored, if they are sparse and hold only 0 and 1."""
    if sheet.sparse is None or not all(map(sheet.is_sparse, places)):
        return None
    marks = sheet.sparse[:, places].tocsr()
    return marks if (marks.data == 1).all() else None


def is_list(column: pl.Series) -> bool:
    """Tell a column of lists of single values."""
    return isinstance(column.dtype, pl.List | pl.Array) and not column.dtype.inner.is_nested()


def columns_as_lists(
    names: Sequence[str], columns: Iterable[pl.Series], n_rows: int, where: Callable[[int], str]
) -> list[str]:
    """Join columns that each say yes or no to the label of their name, or that hold labels.

    A row has no label if all its cells are empty, or if any is `?`.
    """
    lists: list[list[str]] = [[] for _ in range(n_rows)]
    is_filled, is_unknown = np.zeros((2, n_rows), bool)
    for name, column in zip(names, columns, strict=True):
        spellings, codes = cells.factorise(column)
        lower = spellings.str.to_lowercase()
        is_yes, is_flag = lower.is_in(_YES).to_numpy(), lower.is_in(_YES + _NO).to_numpy()
        is_word = ~is_flag & ~spellings.is_in(cells.MISSING).to_numpy()
        is_unknown |= (spellings == "?").to_numpy()[codes]
        is_filled |= (is_flag | is_word)[codes]
        if is_flag[codes].sum() < is_word[codes].sum() and cells.has_words(spellings):
            texts, is_yes = spellings.to_list(), is_flag | is_word
        else:
            texts, is_gap = [name] * len(spellings), lower.is_in(cells.NOT_A_NUMBER).to_numpy()
            is_unknown |= (is_word & is_gap)[codes]
            for row in np.flatnonzero((is_word & ~is_gap)[codes])[:1].tolist():
                raise InputError(
                    f"{where(row)}: {name!r} holds {shorten(column[row])}, and each of several "
                    "label columns must hold 0 or 1, or else words; name one with `label=`"
                )
        rows = np.flatnonzero(is_yes[codes])
        for row, code in zip(rows.tolist(), codes[rows].tolist(), strict=True):
            lists[row].append(texts[code])
    known = (is_filled & ~is_unknown).tolist()
    return [as_list(own) if is_known else "" for own, is_known in zip(lists, known, strict=True)]
