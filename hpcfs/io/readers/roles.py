"""Which column is the label, the text, the id or the group, and which are features."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Self

import polars as pl

from hpcfs.core.errors import InputError
from hpcfs.data.names import key, listing, lookup
from hpcfs.data.options import Reading
from hpcfs.io.readers import cells
from hpcfs.io.readers import request as names
from hpcfs.io.readers.labels import find_label
from hpcfs.io.readers.request import ROLES, Request, find_all, usual
from hpcfs.io.readers.sheets import Sheet

_LABELS = names.LABEL_NAMES + names.LIKELY_LABEL_NAMES
_OF_SEVERAL = ("label", "text")
_FEWEST_WORDS = 3
"""In the mean cell of a column of documents."""
_WORDS_OF_A_NAME = 5
"""A column with more is never left out of a table unasked."""


class Roles:
    """A sheet's columns by position. Options decide, then training, then names, then cells."""

    def __init__(self, sheet: Sheet, request: Request) -> None:
        self._sheet, self._request = sheet, request
        self.places: dict[str, list[int]] = {}
        """The columns that have each role. Only the label and the text can have several."""
        self.categorical = set(find_all(request.given, "categorical", sheet.names, sheet.source))
        self._free = dict(enumerate(sheet.names))
        self._known: dict[int, str] = {}
        """The features that training had, as it spelt them."""
        self._ignored: list[int] = []
        self._notes: list[str] = []

        self._follow_options()
        if like := request.like:
            if sheet.named and (like.named or request.wants_documents):
                self._follow_training_names(like.names.tolist() if not like.of_documents else [])
            elif request.training_layout or not request.wants_documents:
                self._follow_training_order(like.names.tolist() if not like.of_documents else [])
        self._find_ids()
        unnamed = [place for place, name in self._free.items() if name.startswith("Unnamed: ")]
        sparse = [p for p in unnamed if 2 * sheet.column(p).count() < sheet.frame.height]
        self.leave_out(sparse, "for having no name and few cells")
        if not self.text and request.given.kind != "table":
            self._find_text()

    def with_label(self) -> Self:
        """Settle the last role, and what becomes of the columns that have none."""
        sheet, request = self._sheet, self._request
        if "label" not in self.places:
            self._give("label", find_label(sheet, [*self._free], request, bool(self.text)))
        others = (p for p, name in self._free.items() if sheet.declared.get(name) == "label")
        self.leave_out(others, "for being labels too, as the file says")
        if len(self.places.get("label", ())) > 1 and request.form not in (None, "sets"):
            raise InputError(f"{request.form} are in one column; name it alone with `label=`")
        if self.text and request.given.kind == "table":
            raise InputError("`text=` is for documents, and cannot go with `kind=table`")
        self.leave_out([*self._free] if self.text else [], "beside the text")
        return self

    @property
    def text(self) -> list[int]:
        return self.places.get("text", [])

    @property
    def features(self) -> dict[int, str]:
        return dict(sorted((self._free | self._known).items()))

    @property
    def reading(self) -> Reading:
        """The options to store with the data, with all that was found in reading it."""
        sheet = self._sheet
        found: dict[str, Any] = dict.fromkeys(ROLES) | {"labels": None, "header": sheet.named}
        for option, places in (self.places | {"ignore_column": self._ignored}).items():
            named = [sheet.names[place] for place in places]
            found[option] = named if option in (*_OF_SEVERAL, "ignore_column") else named[0]
        label = self.places.get("label", [])
        if len(label) == 1 and self.is_nominal(label[0]):
            found["target"] = self._request.given.target or "classes"
        return replace(self._request.given, **found | sheet.learnt)

    @property
    def notes(self) -> tuple[str, ...]:
        sheet = self._sheet
        named = {role: [sheet.names[at] for at in self.places.get(role, ())] for role in ROLES}
        said = [f"labels {listing(named.pop('label'), 3)}"] if named["label"][1:] else []
        said += [f"{role} {name!r}" for role, own in named.items() for name in own]
        said += [] if "label" in self.places else ["no label"]
        heading = "Columns" if sheet.named else "Columns, by position as there is no header"
        return (*sheet.notes, f"{heading}: {', '.join(said)}.", *self._notes)

    def is_nominal(self, place: int) -> bool:
        """Tell whether an option or the file says that a column holds categories."""
        declared = self._sheet.declared.get(self._sheet.names[place])
        return place in self.categorical or declared in ("nominal", "flag")

    def leave_out(self, places: Iterable[int], reason: str) -> None:
        if places := [place for place in places if place in self._free]:
            self._notes.append(f"Left out {reason}: {listing([*map(self._free.pop, places)])}.")
            self._ignored += places

    def _give(self, role: str, places: list[int]) -> None:
        for place in places:
            self.places.setdefault(role, []).append(place)
            self._free.pop(place, None)

    def _follow_options(self) -> None:
        given, sheet = self._request.given, self._sheet
        for role in ROLES:
            places = find_all(given, role, sheet.names, sheet.source)
            if len(places) > 1 and role not in _OF_SEVERAL:
                raise InputError(f"`{role}=` takes one column")
            for other in ("label", "text"):
                if set(places) & set(self.places.get(other, ())):
                    raise InputError(f"`{other}=` and `{role}=` name the same column")
            self._give(role, places)
        self.leave_out(find_all(given, "ignore_column", sheet.names, sheet.source), "on request")
        marked = (p for p, name in self._free.items() if sheet.declared.get(name) == "ignored")
        self.leave_out(marked, "as the file says")

    def _follow_training_names(self, features: list[str]) -> None:
        inherited, own = self._request.inherited, self._sheet.names
        spelling, exact = {key(name): name for name in features}, set(own)
        spelling |= {name: name for name in features}
        for place, name in list(self._free.items()):
            found = spelling.get(name, spelling.get(key(name)))
            if found == name or (found is not None and found not in exact):
                self._known[place] = found
                del self._free[place]
        for role in (role for role in ROLES if role not in self.places):
            found_at = [lookup(name, own) for name in inherited.columns(role)]
            # Ids, groups and weights may share a column, or be in one that is no feature.
            spare = set(range(len(own))) - set(self._known) if role in ROLES[2:] else self._free
            if None in found_at and len(found_at) > 1 and (role == "text" or {*found_at} != {None}):
                raise InputError(
                    f"{self._sheet.source} lacks one of the training data's {role}s, "
                    f"{listing(inherited.columns(role))}; name its own with `{role}=`"
                )
            self._give(role, [place for place in found_at if place is not None and place in spare])
        unused = set(map(key, inherited.ignore_column if features else ()))
        self.leave_out([p for p, name in self._free.items() if key(name) in unused], "as before")

    def _follow_training_order(self, features: list[str]) -> None:
        """Take the columns for all of training's, or all but the label, or the features alone."""
        inherited, whole = self._request.inherited, self._request.training_layout
        wanted = [role for role in ROLES if role not in self.places]
        if self._sheet.named and not whole:
            self._find_ids()
            self._give("label", usual(_LABELS, self._sheet.names, self._free)[: "label" in wanted])
        # What the options have taken out of this sheet is taken out of training's layout too.
        taken = [r for r in ROLES if r not in wanted] + (["ignore_column"] if self._ignored else [])
        whole = [name for name in whole if not any(name in inherited.columns(o) for o in taken)]
        unlabelled = [name for name in whole if name not in inherited.label]
        unweighted = ([n for n in own if n != inherited.weight] for own in (whole, unlabelled))
        # Weights are more often left out than labels.
        layouts = whole, *unweighted, unlabelled, features or [*inherited.text]
        layout = next((layout for layout in layouts if len(layout) == len(self._free)), None)
        if layout is None:
            raise InputError(
                f"{self._sheet.source} has {len(self._free):,} columns to match by position, and "
                f"the training data had {len(layouts[-1]):,} features; "
                "name the others with `label=`, `id=` or `ignore_column=`"
            )
        place_of, self._free = dict(zip(layout, self._free, strict=True)), {}
        self._known = {place_of[name]: name for name in features}
        for role in wanted:
            self._give(role, [place_of[n] for n in inherited.columns(role) if n in place_of])

    def _find_ids(self) -> None:
        sheet = self._sheet
        like_ids = [p for p, name in self._free.items() if names.is_named_like_an_id(name, p)]
        like_ids = [place for place in like_ids if place not in self.categorical]
        # A field such as `label_id` is left out with the rest, but is no row's name.
        samples = {place: cells.sample(sheet.column(place)) for place in like_ids}
        distinct = [p for p, sample in samples.items() if 2 * sample.n_unique() > len(sample)]
        if "id" not in self.places:
            self._give("id", (usual(names.ID_NAMES, sheet.names, like_ids) or distinct)[:1])
        self.leave_out(like_ids, "for being named like an id")

    def _find_text(self) -> None:
        request, sheet = self._request, self._sheet
        if request.like and not request.wants_documents:
            return
        label = self.places.get("label") or usual(_LABELS, sheet.names, self._free)[:1]
        left = [place for place in self._free if place not in label]
        words = {p: cells.words_of_prose(sheet.column(p)) for p in left if self._may_be_text(p)}
        prose = [place for place in words if words[place] >= _FEWEST_WORDS]
        is_alone = len(left) <= (1 if label else 2)
        is_sure = request.wants_documents or request.given.kind == "text"
        # Among the columns of a table of counts, "text" is only one more term.
        may_be_numbers = request.wants_documents or (is_sure and is_alone)
        named = usual(names.TEXT_NAMES, sheet.names, left if may_be_numbers else words)
        may_be_named = words if is_sure or is_alone else prose
        named += usual(names.LIKELY_TEXT_NAMES, sheet.names, may_be_named)
        named += prose if len(prose) == 1 and (is_sure or is_alone) else []
        named += left if request.wants_documents and len(left) == 1 else []
        self._give("text", named[:1])
        unread = [sheet.names[p] for p in prose if is_sure or words[p] > _WORDS_OF_A_NAME]
        if unread and not self.text:
            texts = " ".join(f"`text={name}`" for name in unread)
            others = " ".join(f"`ignore_column={name}`" for name in unread)
            raise InputError(
                f"{sheet.source} has prose in {listing(unread)}; give {texts} to read documents, "
                f"or {others} to read the rest as a table"
            )
        if request.wants_documents and not self.text:
            raise InputError(f"{sheet.source}: give `text=`, one of {listing(sheet.names)}")

    def _may_be_text(self, place: int) -> bool:
        column, name = self._sheet.frame.to_series(place), self._sheet.names[place]
        if column.dtype != pl.String or place in self.categorical or name in self._sheet.declared:
            return column.dtype.is_nested()
        start = column.head(cells.SAMPLE_CELLS).drop_nulls()
        return start.is_empty() or bool(start.str.contains(r"[\p{L}--[eE]]").any())
