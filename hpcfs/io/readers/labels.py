"""Which column of a sheet is the label, when no option says."""

import re

import numpy as np
import polars as pl

from hpcfs.core.errors import InputError
from hpcfs.data.measurements import FEW_CLASSES, MANY_CLASSES
from hpcfs.data.names import listing, shorten
from hpcfs.io.readers import cells
from hpcfs.io.readers.label_cells import is_list
from hpcfs.io.readers.request import LABEL_NAMES, LIKELY_LABEL_NAMES, SETS_NAMES, Request, usual
from hpcfs.io.readers.sheets import Sheet

_MOST_LISTED = 10


def find_label(sheet: Sheet, free: list[int], request: Request, has_text: bool) -> list[int]:
    """Return the label among the columns that have no role, or nothing, or ask which it is."""
    if marked := [place for place in free if sheet.declared.get(sheet.names[place]) == "label"]:
        return marked
    sure = usual(LABEL_NAMES, sheet.names, free)
    likely = usual(LIKELY_LABEL_NAMES, sheet.names, free)
    if not sure and request.form == "sets" and (has_text or not request.like):
        sure = _lists_of_labels(sheet, free, is_wanted=not request.like)
    if sure or (request.like and sheet.named):
        return _only(sure or (likely if has_text and not request.inherited.label else []), sheet)
    if lists := _lists_of_labels(sheet, free, is_wanted=False):  # They come before a stray field.
        free = [place for place in free if 2 * sheet.column(place).count() > sheet.frame.height]
    while free and cells.sample(sheet.column(free[-1])).is_empty():
        free = free[:-1]
    if len(free) < 2 or (has_text and likely):
        return _only((likely or free or lists) if has_text else lists, sheet)
    last = free[-1]
    if (sheet.label_last or not sheet.named) and not has_text and not _ends_a_series(sheet):
        worded = (cells.has_words(sheet.column(place)) for place in reversed(free))
        if next(worded) or not any(worded) or request.form == "numbers":
            _refuse_undeclared_sets(sheet, free)
            return [last]
    fits = _could_be_a_number if request.form == "numbers" else _could_be_a_label
    if not (candidates := [place for place in free if fits(sheet.column(place))]) and lists:
        return _only(lists, sheet)
    likely = [place for place in likely if place in candidates or place == last]
    # A lone column of hundreds of values is more often a date or a place than the label.
    is_doubtful = len(candidates) == 1 and sheet.column(candidates[0]).n_unique() > MANY_CLASSES
    if not likely and (is_doubtful or not candidates):
        raise InputError(
            f"{sheet.source}: no column looks like a label; give `label=`, one of "
            f"{listing([sheet.names[place] for place in free])}, or a file with `labels=`"
        )
    # Such a name may be a feature's too, if the last column could be the label as well.
    is_clear = likely == [last] or (likely and last not in candidates)
    return _only(likely if is_clear else candidates, sheet)


def _lists_of_labels(sheet: Sheet, free: list[int], is_wanted: bool) -> list[int]:
    """Return the columns of lists that have a usual name, or else all if sets are wanted."""
    lists = [place for place in free if is_list(sheet.frame.to_series(place))]
    named = usual(SETS_NAMES + LIKELY_LABEL_NAMES, sheet.names, lists)
    return named or (lists if is_wanted else [])


def _refuse_undeclared_sets(sheet: Sheet, free: list[int]) -> None:
    """Ask about ARFF whose last attributes may all be labels, of which none is to be a feature."""
    before, last = (sheet.names[place] for place in free[-2:])
    if sheet.label_last and all(sheet.declared.get(name) == "flag" for name in (before, last)):
        raise InputError(
            f"{sheet.source} ends in several attributes of 0 and 1, so the label could be the last "
            f"or a set of them; give `label={last}`, `label=` for each label or with a pattern "
            "such as 'tag*', or Mulan's XML file with `labels=`"
        )


def _ends_a_series(sheet: Sheet) -> bool:
    """Tell whether the last columns have names such as F21 and F22, and the first does not."""
    first, *_, before, last = (re.sub(r"\d+$", "#", name) for name in sheet.names[:1] + sheet.names)
    return first != before == last


def _could_be_a_number(column: pl.Series) -> bool:
    return not (cells.sample(column).is_empty() or cells.has_words(column))


def _could_be_a_label(column: pl.Series) -> bool:
    """Tell whether a column holds words or whole numbers, which repeat."""
    if column.dtype.is_nested():
        return False
    most = max(len(column) // 2, 2)
    if cells.has_words(column):
        return 2 <= column.n_unique() <= most
    if not column.dtype.is_numeric():
        column = column.cast(pl.String).str.replace(",", ".").str.strip_chars()
    numbers = column.cast(pl.Float64, strict=False).to_numpy()
    if (numbers[: cells.SAMPLE_CELLS] % 1 > 0).any():
        return False
    values = np.unique(numbers[np.isfinite(numbers)])
    if not 2 <= len(values) <= most or (values % 1).any():
        return False
    # Many classes are numbered from 0 or 1, and ages or counts are not.
    return len(values) <= FEW_CLASSES or (abs(values[0]) <= 1 and values[-1] <= 2 * len(values))


def _only(places: list[int], sheet: Sheet) -> list[int]:
    """Pass on one candidate or none, and ask about several, with the likeliest first."""
    if len(places) < 2:
        return places
    middle = sorted(places[1:-1], key=lambda place: not cells.has_words(sheet.column(place)))
    shown = sorted([places[0], places[-1], *middle][:_MOST_LISTED])
    each = [f"{shorten(sheet.names[p])} ({sheet.column(p).n_unique():,} values)" for p in shown]
    more = f" or {len(places) - len(shown):,} more" if len(places) > len(shown) else ""
    first = cells.sample(sheet.column(0))
    is_sideways = more and first.is_unique().all() and "transpose" not in sheet.learnt
    advice = "name it with `label=`"
    if sum(sheet.declared.get(sheet.names[place]) == "flag" for place in places) > 1:
        advice += ", and each of the others if they make a set"
    advice += ", and give `transpose=True` if each column is a sample" if is_sideways else ""
    raise InputError(f"{sheet.source}: the label could be {', '.join(each)}{more}; {advice}")
