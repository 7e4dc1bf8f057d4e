"""What the user and the training data say about a source, and what usual names mean."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

from hpcfs.core.errors import InputError, suggestion
from hpcfs.data.names import each_name, key, lookup
from hpcfs.data.options import Kind, Reading
from hpcfs.data.preparation import Preparation

Decimal = Literal["point", "comma"]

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

ROLES = ("label", "text", "id", "group")

_ROW_NUMBER_NAMES = ("#", "index", "idx", "no.", "row", "rownumber", "row number")
_LIKE_AN_ID = re.compile(r"(?i:(.*[\W_])?id|id[\W_]?(number|no\.?|code))|.*[a-z](Id|ID)")
_MOST_NAMES_SHOWN = 8


@dataclass(frozen=True)
class Request:
    """The options of this command, and the preparation that the source is to follow."""

    given: Reading
    like: Preparation | None = None
    header_names: Sequence[str] = ()

    @cached_property
    def inherited(self) -> Reading:
        """How the training data was read. A column that it names may be absent here."""
        return self.like.reading if self.like else Reading()

    @property
    def trained_marks(self) -> set[Decimal]:
        """The decimal marks that the training data's numbers may have had, if that is known."""
        if self.inherited.decimal:
            return {self.inherited.decimal}
        # A CSV file was read, and its columns showed no mark, or both.
        return {"point", "comma"} if self.inherited.separator else set()

    @property
    def kind(self) -> Kind | None:
        return self.given.kind or (self.like.kind if self.like else None)

    @property
    def wants_documents(self) -> bool:
        vocabulary = self.like and self.like.vocabulary
        return bool(self.given.text or (vocabulary and not vocabulary.weighting.tfidf))

    @cached_property
    def mentioned(self) -> set[str]:
        """The keys of the columns that an option names, now or in training."""
        names: list[str] = []
        for reading in (self.given, self.inherited):
            names += filter(None, (getattr(reading, role) for role in ROLES))
            for entry in (*reading.ignore_column, *reading.categorical):
                names += [entry, *entry.split(",")]
        return set(map(key, names))

    @cached_property
    def training_layout(self) -> list[str]:
        """The names of the training table's columns, in order, if they were positions."""
        like, reading = self.like, self.inherited
        if not like or not (reading.label or "").isdigit() or reading.header is not False:
            return []
        if like.named and not reading.text:
            return []
        roles = filter(None, (getattr(reading, role) for role in ROLES))
        features = [] if reading.text else like.names.tolist()
        return sorted({*features, *roles, *reading.ignore_column}, key=int)

    @property
    def training_width(self) -> int:
        """The most columns that a table without a header is expected to have."""
        is_table = self.like and not self.like.vocabulary
        return len(self.training_layout or (self.like.names if self.like and is_table else ()))

    def following(self, names: Sequence[str] | None) -> Self:
        """Return the request for a later file, given the header of the source's first."""
        header = self.given.header if names else False
        return replace(self, given=replace(self.given, header=header), header_names=names or ())

    @cached_property
    def expected(self) -> set[str]:
        """The keys of the names that a header is likely to hold."""
        like = self.like
        features = like.names.tolist() if like and like.named and not like.vocabulary else []
        named = {name for name in self.mentioned if not name.lstrip("-").isdigit()}
        return named | set(map(key, [*features, *self.header_names]))

    def resolved(self, **found: Any) -> Reading:
        """Return the options to store with the data, given what was found in reading it."""
        return replace(self.given, **found)


def bare(name: str) -> str:
    """Return a name's letters and digits, to compare with the usual names."""
    return "".join(filter(str.isalnum, key(name)))


def find(
    wanted: str, names: Sequence[str], option: str, source: object, noun: str = "column"
) -> int:
    """Return the column that an option gives by name or by position, or refuse the option."""
    place = lookup(wanted, names)
    if place is not None:
        return place
    if re.fullmatch(r"-?[0-9]{1,9}", wanted) and -len(names) <= int(wanted) < len(names):
        return int(wanted) % len(names)
    hint = suggestion(wanted, names) or f"; it has {listing(names)}"
    raise InputError(f"`{option}=`: {source} has no {noun} {wanted!r}{hint}")


def find_all(wanted: Iterable[str], names: Sequence[str], option: str, source: object) -> list[int]:
    """Do as `find` for several entries, each of which may list several columns with commas."""
    return [find(name, names, option, source) for name in each_name(wanted, names)]


def usual(wanted: Sequence[str], names: Sequence[str], among: Iterable[int]) -> list[int]:
    """Return the columns that have one of some usual names, in the order of those names."""
    found = [(bare(names[place]), place) for place in among]
    return [place for _, place in sorted((wanted.index(n), p) for n, p in found if n in wanted)]


def is_named_like_an_id(name: str, place: int) -> bool:
    is_row_number = place == 0 and key(name) in _ROW_NUMBER_NAMES
    return is_row_number or bare(name) in ID_NAMES or bool(_LIKE_AN_ID.fullmatch(name))


def listing(names: Sequence[str]) -> str:
    """Return a few names for a message, and how many more there are."""
    shown = ", ".join(shorten(name) for name in names[:_MOST_NAMES_SHOWN])
    more = len(names) - _MOST_NAMES_SHOWN
    return f"{shown} and {more:,} more" if more > 0 else shown


def shorten(value: str) -> str:
    return repr(value if len(value) <= 40 else f"{value[:37]}...")
