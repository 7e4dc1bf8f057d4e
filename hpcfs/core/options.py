"""What all groups of options share: checking themselves, and the common types.

A group is a dataclass. Each field's name, type, default and docstring serve the command line, job
files, the reference page and the estimators. No module that declares options imports NumPy, so
that help is printed at once.
"""

import sys
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any, Self

import msgspec
from msgspec import Meta

from hpcfs.core.errors import InputError

Count = Annotated[int, Meta(ge=1)]
Seed = Annotated[int, Meta(ge=0, lt=2**32)]
Positive = Annotated[float, Meta(gt=0, le=sys.float_info.max)]
NonNegative = Annotated[float, Meta(ge=0, le=sys.float_info.max)]
Share = Annotated[float, Meta(gt=0, lt=1)]


@dataclass(frozen=True, kw_only=True)
class Options:
    """A group of options, converted to their declared types and checked on construction."""

    def __post_init__(self) -> None:
        for field in fields(self):
            value = plain(getattr(self, field.name))
            try:
                checked = msgspec.convert(value, field.type, dec_hook=_decode_path)
            except msgspec.ValidationError as error:
                cause = str(error).replace("`", "").partition(" - at $")[0]
                raise InputError(f"`{field.name}=` cannot be {value!r}: {cause}") from None
            object.__setattr__(self, field.name, checked)

    @classmethod
    def of(cls, holder: object) -> Self:
        """Pick this group's options out of a command's options or an estimator's parameters."""
        names = [field.name for field in fields(cls) if hasattr(holder, field.name)]
        return cls(**{name: getattr(holder, name) for name in names})

    def refuse_any(self, reason: str) -> None:
        """Refuse the first option that is not at its default, since it would have no effect."""
        for field in fields(self):
            if getattr(self, field.name) != field.default:
                raise InputError(f"`{field.name}=` {reason}")

    def as_dict(self) -> dict[str, Any]:
        """Return the options as values that JSON can hold."""
        return {field.name: plain(getattr(self, field.name)) for field in fields(self)}


def plain(value: Any) -> Any:
    """Turn paths, sequences, and NumPy's scalars and arrays into built-in values.

    A dictionary's keys are sorted, so that equal values have one `repr`.
    """
    if isinstance(value, dict):
        keys = (key.item() if hasattr(key, "item") else key for key in value)
        return dict(sorted(zip(keys, map(plain, value.values()), strict=True), key=repr))
    if isinstance(value, tuple | list):
        return [plain(item) for item in value]
    if isinstance(value, Path):
        return str(value)
    return value.tolist() if hasattr(value, "tolist") else value


def _decode_path(hint: type, value: Any) -> Path:
    if not isinstance(value, str):
        raise TypeError("Expected a path")
    return Path(value)
