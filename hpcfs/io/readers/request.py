"""What the user and the training data say about a source, and what usual names mean."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from hpcfs.core.errors import InputError, suggestion
from hpcfs.data.names import each_name, key, listing, lookup, matching
from hpcfs.data.options import Form, Reading
from hpcfs.data.preparation import Preparation

LABEL_NAMES = ("label", "class", "target", "labels", "classlabel", "标签", "类别")
LIKELY_LABEL_NAMES = (
    *("category", "cat", "y", "outcome", "diagnosis", "species", "topic", "sentiment"),
    *("classification", "分类"),
)
"""These are the names of features, too, now and then."""
TEXT_NAMES = ("text", "document", "文本")
LIKELY_TEXT_NAMES = (
    *("content", "contents", "body", "review", "message", "abstract", "sentence", "tweet"),
    *("内容", "正文"),
)
ID_NAMES = ("id", "docid", "rowid", "uuid", "rownames", "unnamed0", "indexlevel0", "编号", "序号")
USUAL_NAMES = {*LABEL_NAMES, *LIKELY_LABEL_NAMES, *TEXT_NAMES, *LIKELY_TEXT_NAMES, *ID_NAMES}
ROLES = ("label", "text", "id", "group", "weight")
SETS_NAMES = ("tags", "topics", "categories", "genres", "classes", "targets")
"""Those of a column of lists that is likely to be the label."""

_ROW_NUMBER_NAMES = ("#", "index", "idx", "no.", "row", "rownumber", "row number")
_LIKE_AN_ID = re.compile(r"(?i:(.*[\W_])?id|id[\W_]?(number|no\.?|code))|.*[a-z](Id|ID)")


@dataclass(frozen=True)
class Request:
    """The options of this command, and the preparation that the source is to follow."""

    given: Reading
    like: Preparation | None = None
    header_names: Sequence[str] = ()
    """For a later file of a source, the header of its first."""

    @cached_property
    def inherited(self) -> Reading:
        """How the training data was read. A column that it names may be absent here."""
        return self.like.reading if self.like else Reading()

    def option(self, name: str) -> Any:
        """Return an option as it is given, or else as the training data had it."""
        given = getattr(self.given, name)
        return getattr(self.inherited, name) if given in (None, ()) else given

    @property
    def form(self) -> Form | None:
        """The form that the target must have, or None if the labels are to tell."""
        given = self.given.target or ("sets" if self.given.label_separator else None)
        if given != "sets" and self.given.label_separator:
            raise InputError(f"`label_separator=` is for sets, and cannot go with `target={given}`")
        if not self.like:
            return given
        trained = self.inherited.target or "classes"  # Format 1 knew no other.
        if given not in (None, trained):
            raise InputError(f"the training data's label was {trained}; leave out `target={given}`")
        return trained

    @property
    def trained_marks(self) -> set[str]:
        """The decimal marks that the training data's numbers may have had, if that is known."""
        if self.inherited.decimal:
            return {self.inherited.decimal}
        # A CSV file was read, and its columns showed no mark, or both.
        return {"point", "comma"} if self.inherited.separator else set()

    @property
    def wants_documents(self) -> bool:
        return bool(self.given.text or (self.like and self.like.of_documents))

    @cached_property
    def mentioned(self) -> set[str]:
        """The keys of the columns that an option names, now or in training."""
        options, readings = (*ROLES, "ignore_column", "categorical"), (self.given, self.inherited)
        entries = [entry for r in readings for option in options for entry in r.columns(option)]
        return {key(name) for entry in entries for name in (entry, *entry.split(","))}

    @cached_property
    def expected(self) -> set[str]:
        """The keys of the names that a header is likely to hold."""
        like = self.like
        features = like.names.tolist() if like and like.named and not like.vocabulary else []
        named = {name for name in self.mentioned if not name.lstrip("-").isdigit()}
        return named | set(map(key, [*features, *self.header_names]))

    @cached_property
    def training_layout(self) -> list[str]:
        """All the columns of the training table, in order, if their names were positions."""
        like, reading = self.like, self.inherited
        if not like or reading.header is not False or (like.named and not reading.text):
            return []
        others = (name for option in (*ROLES, "ignore_column") for name in reading.columns(option))
        names = {*([] if reading.text else like.names.tolist()), *others}
        return sorted(names, key=int) if all(map(str.isdecimal, names)) else []


@cache
def bare(name: str) -> str:
    """Return a name's letters and digits, to compare with the usual names."""
    return "".join(filter(str.isalnum, key(name)))


def find(wanted: str, names: Sequence[str], option: str, source: object) -> int:
    """Return the column that an option gives by name or by position, or refuse the option."""
    if (place := lookup(wanted, names)) is not None:
        return place
    if re.fullmatch(r"-?[0-9]{1,9}", wanted) and -len(names) <= int(wanted) < len(names):
        return int(wanted) % len(names)
    hint = suggestion(wanted, names) or f"; it has {listing(names) or 'none'}"
    raise InputError(f"`{option}=`: {source} has no {wanted!r}{hint}")


def find_all(reading: Reading, option: str, names: Sequence[str], source: object) -> list[int]:
    """Do as `find` for each entry of an option. An entry may list several names with commas.

    The label's may be a pattern, such as `tag_*`.
    """
    places: list[int] = []
    for name in each_name(reading.columns(option), names):
        is_pattern = option == "label" and "*" in name
        places += (is_pattern and matching(name, names)) or [find(name, names, option, source)]
    return list(dict.fromkeys(places))


def usual(wanted: Sequence[str], names: Sequence[str], among: Iterable[int]) -> list[int]:
    """Return the columns that have one of some usual names, in the order of those names."""
    found = [(bare(names[place]), place) for place in among]
    return [place for _, place in sorted((wanted.index(n), p) for n, p in found if n in wanted)]


def is_named_like_an_id(name: str, place: int) -> bool:
    is_row_number = place == 0 and key(name) in _ROW_NUMBER_NAMES
    return is_row_number or bare(name) in ID_NAMES or bool(_LIKE_AN_ID.fullmatch(name))
