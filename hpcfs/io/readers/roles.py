"""Which column is the label, the text, the id or the group, and which are features."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from hpcfs.core.arrays import evenly_spaced
from hpcfs.core.errors import InputError
from hpcfs.data.names import key, lookup
from hpcfs.data.options import Reading
from hpcfs.io.readers import request as names
from hpcfs.io.readers.request import ROLES, Request, find, find_all, listing, usual
from hpcfs.io.readers.sheets import Sheet

_SAMPLE_ROWS = 500
_FEW_CLASSES = 30


@dataclass(frozen=True)
class Roles:
    """Columns by their position in the sheet."""

    label: int | None
    text: int | None
    id: int | None
    group: int | None
    features: dict[int, str]
    """Each column that is left, and its name: as training spelt it, if training had it."""
    categorical: set[int]
    """The columns that `categorical` names."""
    reading: Reading
    notes: tuple[str, ...]


def assign_roles(sheet: Sheet, request: Request) -> Roles:
    """Follow the options, then the training data, then usual names, then the cells."""
    finder = _RoleFinder(sheet, request)
    finder.follow_options()
    if request.like and not request.wants_documents and not (sheet.named and request.like.named):
        finder.follow_training_positions()
    elif request.like and sheet.named:
        finder.follow_training_names()
    elif request.training_layout:
        finder.follow_training_positions()
    finder.find_ids()
    finder.leave_out_margin_notes()
    finder.find_text()
    finder.find_label()
    return finder.result()


class _RoleFinder:
    """The columns that have no role yet, and the steps that give them one."""

    def __init__(self, sheet: Sheet, request: Request) -> None:
        self.sheet, self.request = sheet, request
        self.free = dict(enumerate(sheet.names))
        self.known: dict[int, str] = {}
        """The features that training had."""
        self.roles: dict[str, int] = {}
        self.ignored: list[int] = []
        self.notes: list[str] = []
        given, source = request.given, sheet.source
        self.categorical = set(find_all(given.categorical, sheet.names, "categorical", source))

    def follow_options(self) -> None:
        given, sheet = self.request.given, self.sheet
        for role in ROLES:
            if wanted := getattr(given, role):
                self._give(role, find(wanted, sheet.names, role, sheet.source))
        for role in ("label", "text"):
            others = [other for other, place in self.roles.items() if place == self.roles.get(role)]
            if len(others) > 1:
                raise InputError(f"`{others[0]}=` and `{others[1]}=` name the same column")
        ignored = find_all(given.ignore_column, sheet.names, "ignore_column", sheet.source)
        self._leave_out(ignored, "on request")

    def follow_training_names(self) -> None:
        like, inherited = self.request.like, self.request.inherited
        assert like
        if not self.request.wants_documents:
            trained = like.names.tolist()
            spelling = {key(name): name for name in trained} | {name: name for name in trained}
            exact = set(self.sheet.names)
            for place, name in list(self.free.items()):
                found = spelling.get(name, spelling.get(key(name)))
                if found == name or (found is not None and found not in exact):
                    self.known[place] = found
                    del self.free[place]
        for role in (role for role in ROLES if role not in self.roles):
            column = lookup(getattr(inherited, role), self.sheet.names)
            # Ids and groups may share a column, or be in one that is no feature.
            is_spare = role in ("id", "group") and column not in self.known
            if column is not None and (column in self.free or is_spare):
                self._give(role, column)
        unused = set(map(key, inherited.ignore_column))
        if not self.request.wants_documents:
            self._leave_out(
                [p for p, name in self.free.items() if key(name) in unused], "as before"
            )

    def follow_training_positions(self) -> None:
        """Match the columns in order with training's, which may have had a label and ids too."""
        request, like = self.request, self.request.like
        assert like
        features = [] if request.wants_documents else like.names.tolist()
        given_last = sorted(ROLES, key=self.roles.__contains__)
        roles = {getattr(request.inherited, role): role for role in given_last}
        full = [name for name in request.training_layout if roles.get(name) not in self.roles]
        used = [
            name for name in full if name in roles or name not in request.inherited.ignore_column
        ]
        layouts = [full, [name for name in full if roles.get(name) != "label"]]
        layouts = [used, [n for n in used if roles.get(n) != "label"]] if self.ignored else layouts
        layouts.append(features or [name for name in full if roles.get(name) == "text"])
        if self.sheet.named and not request.training_layout:
            self.find_ids()
            self._give_usual("label", names.LABEL_NAMES + names.LIKELY_LABEL_NAMES)
        layout = next((layout for layout in layouts if len(layout) == len(self.free)), None)
        if layout is None:
            raise InputError(
                f"{self.sheet.source} has {len(self.free):,} columns to match by position, and "
                f"the training data had {len(layouts[-1]):,} features; "
                "name the others with `label=`, `id=` or `ignore_column=`"
            )
        is_feature = set(features)
        for place, name in zip(list(self.free), layout, strict=True):
            if name in is_feature:
                self.known[place] = name
            elif name in roles:
                self._give(roles[name], place)
            self.free.pop(place, None)
        group = request.inherited.group
        if group and group == request.inherited.id and roles[group] in self.roles:
            self.roles = dict.fromkeys(("id", "group"), self.roles[roles[group]]) | self.roles

    def find_ids(self) -> None:
        candidates = [place for place in self.free if place not in self.categorical]
        like_ids = [
            place for place in candidates if names.is_named_like_an_id(self.free[place], place)
        ]
        # A field such as `label_id` is left out with the rest, but is no row's name.
        unique = [place for place in like_ids if _is_mostly_distinct(self.sheet.column(place))]
        best = usual(names.ID_NAMES, self.sheet.names, like_ids) or unique
        if best and "id" not in self.roles:
            self._give("id", best[0])
        self._leave_out(like_ids, "for being named like an id")

    def leave_out_margin_notes(self) -> None:
        unnamed = [place for place, name in self.free.items() if name.startswith("Unnamed: ")]
        sparse = [p for p in unnamed if 2 * self.sheet.column(p).count() < self.sheet.frame.height]
        self._leave_out(sparse, "for having no name and few cells")

    def find_text(self) -> None:
        request, sheet = self.request, self.sheet
        is_table = request.given.kind == "table" or (request.like and not request.wants_documents)
        if "text" in self.roles or is_table:
            return
        labels = usual(names.LABEL_NAMES + names.LIKELY_LABEL_NAMES, sheet.names, self.free)
        left = [place for place in self.free if place not in labels[:1]]
        words = [p for p in left if p not in self.categorical and _may_be_text(sheet, p)]
        prose = [place for place in words if _is_prose(sheet.column(place))]
        is_sure = request.wants_documents or request.given.kind == "text"
        is_alone = len(left) <= (1 if labels or "label" in self.roles else 2)
        likely = usual(names.LIKELY_TEXT_NAMES, sheet.names, words)
        # Among the columns of a table of counts, "text" is only one more term.
        may_be_numbers = request.wants_documents or (is_sure and is_alone)
        named = usual(names.TEXT_NAMES, sheet.names, left if may_be_numbers else words)
        named += [place for place in likely if is_sure or is_alone or place in prose]
        if named:
            self._give("text", named[0])
        elif len(prose) == 1 and (is_sure or is_alone):
            self._give("text", prose[0])
        elif request.wants_documents and len(left) == 1:
            self._give("text", left[0])
        elif request.wants_documents or (prose and is_sure):
            raise InputError(
                f"{sheet.source}: name the column of documents with `text=`; "
                f"it has {listing(sheet.names)}"
            )

    def find_label(self) -> None:
        sheet = self.sheet
        if "label" in self.roles:
            return
        sure = usual(names.LABEL_NAMES, sheet.names, self.free)
        likely = usual(names.LIKELY_LABEL_NAMES, sheet.names, self.free)
        last = next((p for p in reversed(self.free) if not _is_empty(sheet.column(p))), None)
        if len(sure) > 1:
            raise self._which_label(sure)
        if sure:
            self._give("label", sure[0])
        elif "text" in self.roles:
            self._find_label_of_documents(likely)
        elif self.request.like or last is None or len(self.free) < 2:
            return
        elif likely and last not in likely and _may_be_classes(sheet.column(likely[0])):
            if _may_be_classes(sheet.column(last)):
                raise self._which_label([likely[0], last])
            self._give("label", likely[0])
        else:
            self._give("label", last)
            self.notes.append("The last column is taken as the label; `label=` names another.")

    def result(self) -> Roles:
        sheet, roles = self.sheet, self.roles
        if "text" in roles:
            if self.request.given.kind == "table":
                raise InputError("`text=` is for documents, and cannot go with `kind=table`")
            self._leave_out(list(self.free), "beside the text")
        found = {role: sheet.names[roles[role]] if role in roles else None for role in ROLES}
        said = [f"{role} {name!r}" for role, name in found.items() if name is not None]
        if "label" not in roles:
            said.append("no label")
        heading = "Columns" if sheet.named else "Columns, by position as there is no header"
        reading = self.request.resolved(
            ignore_column=tuple(sheet.names[place] for place in self.ignored),
            header=sheet.named,
            **found,
            **sheet.learnt,
        )
        return Roles(
            roles.get("label"),
            roles.get("text"),
            roles.get("id"),
            roles.get("group"),
            dict(sorted((self.free | self.known).items())),
            self.categorical,
            reading,
            (*sheet.notes, f"{heading}: {', '.join(said)}.", *self.notes),
        )

    def _find_label_of_documents(self, likely: list[int]) -> None:
        is_named = self.request.like and self.sheet.named and self.request.inherited.label
        others = [] if self.request.like and self.sheet.named else list(self.free)
        if len(others) > 1:
            others = [place for place in others if _may_be_classes(self.sheet.column(place))]
        candidates = [] if is_named else likely or others
        if len(candidates) > 1:
            raise self._which_label(candidates)
        if candidates:
            self._give("label", candidates[0])

    def _which_label(self, places: Sequence[int]) -> InputError:
        candidates = listing([self.sheet.names[place] for place in places])
        return InputError(
            f"{self.sheet.source}: the label could be any of {candidates}; name it with `label=`"
        )

    def _give(self, role: str, place: int) -> None:
        self.roles[role] = place
        self.free.pop(place, None)

    def _give_usual(self, role: str, wanted: Sequence[str]) -> None:
        if role not in self.roles and (found := usual(wanted, self.sheet.names, self.free)):
            self._give(role, found[0])

    def _leave_out(self, places: Sequence[int], reason: str) -> None:
        if places := [place for place in dict.fromkeys(places) if place in self.free]:
            self.notes.append(f"Left out {reason}: {listing([self.free.pop(p) for p in places])}.")
            self.ignored += places


def _sample(column: pl.Series) -> pl.Series:
    """Return some of a column's values as text, without the empty ones."""
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object, pl.Duration):
        return pl.Series(dtype=pl.String)
    column = column.drop_nulls()
    cells = column.gather(evenly_spaced(len(column), _SAMPLE_ROWS)).cast(pl.String)
    cells = cells.str.strip_chars()
    return cells.filter(cells != "")


def _is_empty(column: pl.Series) -> bool:
    return not column.dtype.is_nested() and _sample(column).is_empty()


def _is_mostly_distinct(column: pl.Series) -> bool:
    cells = _sample(column)
    return 2 * cells.n_unique() > len(cells)


def _may_be_classes(column: pl.Series) -> bool:
    cells = _sample(column)
    if cells.str.contains(r"^-?\d*[.,]\d*[1-9]").any() or cells.is_empty():
        return False
    return cells.n_unique() <= min(_FEW_CLASSES, max(len(cells) // 2, 2)) or (
        not cells.str.contains(r"^-?\d").all() and 4 * cells.n_unique() <= len(cells)
    )


def _may_be_text(sheet: Sheet, place: int) -> bool:
    column = sheet.column(place)
    if column.dtype.is_nested():
        return True
    if column.dtype != pl.String or place in sheet.nominal:
        return False
    start = column.head(_SAMPLE_ROWS).drop_nulls()
    return start.is_empty() or bool(start.str.contains(r"[\p{L}--[eE]]").any())


def _is_prose(column: pl.Series) -> bool:
    """Tell documents from names and categories: they have several words, and seldom repeat."""
    cells = _sample(column)
    words = cells.str.slice(0, 200).str.count_matches(r"\p{Han}{1,2}|\p{L}+").sum()
    return words >= 3 * len(cells) and 2 * cells.n_unique() > len(cells)
