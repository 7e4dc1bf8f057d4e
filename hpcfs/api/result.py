"""What every loaded result has."""

from typing import TYPE_CHECKING, Any

from hpcfs.api.explanations import frame_of_arrays
from hpcfs.core.arrays import Array
from hpcfs.io.store.header import Header

if TYPE_CHECKING:
    import polars as pl


class Result:
    """A result file in memory.

    Attributes
    ----------
    kind : str
        "selection", "reduct", "model", "predictions" or "comparison".
    summary : str
        What the command printed.
    values : dict
        What the command gave with `--json`.
    options : dict
        The command's options.
    record : object
        The file's entries, as attributes.
    """

    def __init__(self, header: Header, record: Any, columns: dict[str, Array]) -> None:
        self.kind, self.summary = header.kind, header.summary
        self.values, self.options = header.values, header.options
        self.record, self._columns = record, columns

    def to_frame(self) -> "pl.DataFrame":
        """Return the table that `hpcfs export` writes as CSV."""
        return frame_of_arrays(self._columns)

    def __repr__(self) -> str:
        return f"<hpcfs {self.kind}>\n{self.summary}"
