"""What a dataset's columns mean, and how to bring more data into them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from hpcfs.core.arrays import Strings
from hpcfs.core.errors import InputError, suggestion
from hpcfs.data.names import each_name, matching
from hpcfs.data.options import Kind, Reading
from hpcfs.data.provenance import Provenance
from hpcfs.data.vocabulary import Vocabulary

NUMERIC = -1
"""In place of a category, for a column of numbers."""

_MOST_NAMES_TO_SEARCH = 200_000


@dataclass(frozen=True)
class Preparation:
    """All that is needed to turn more raw data into the same columns. Equal on every rank."""

    kind: Kind
    names: Strings
    named: bool = True
    """False when the source gave no names, so that `names` are positions."""
    categories: dict[int, Strings] = field(default_factory=dict)
    """The values of each categorical column of a table, whose cells hold positions in these."""
    vocabulary: Vocabulary | None = None
    reading: Reading = field(default_factory=Reading)
    """How the source was read, which is the default for data that is prepared like it."""
    first_index: int | None = None
    """The index that an svmlight source gave to its first column: 0 or 1."""
    provenance: Provenance = ()
    """The steps whose features these columns were cut down to."""
    sparse: bool = False
    """Whether a table's rows are stored as a sparse matrix, as text always is."""

    @property
    def of_documents(self) -> bool:
        """Whether the source was text, and not a table or a matrix of counts."""
        return self.vocabulary is not None and not self.vocabulary.weighting.tfidf

    @property
    def units(self) -> tuple[str, str]:
        """What a summary calls the rows, and the features."""
        return ("documents", "terms") if self.vocabulary else ("rows", "columns")

    def find(self, wanted: Sequence[str], option: str) -> list[int]:
        """Return the columns that an option gives by name, by a pattern, or in lines of names.

        A list in lines, such as one of genes, may hold names that the data lacks.
        """
        names, columns = self.names.tolist() if wanted else [], []
        for name in (n for w in wanted for n in ([w] if "\n" in w else each_name([w], names))):
            if name.encode(errors="replace").decode() != name:
                raise InputError(
                    f"`{option}=`: {name!r} is not text in this locale; use a UTF-8 locale, "
                    "or give the name in a job file"
                )
            if not (found := matching(name, names)):
                hint = suggestion(name, names[:_MOST_NAMES_TO_SEARCH])
                what = "that the file names" if "\n" in name else f"named {name!r}{hint}"
                raise InputError(f"`{option}=`: there is no feature {what}")
            columns += found
        return list(dict.fromkeys(columns))
