"""The options of each command.

A class without subclasses is a command: its name is what users type, and its docstring the help.
The docstring of any other group is the heading over its options in the help.
"""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os.path import isfile
from pathlib import Path
from types import SimpleNamespace
from typing import Annotated, Any, Literal

from cyclopts import Parameter, Token, convert
from msgspec import Meta

from hpcfs.core.errors import InputError
from hpcfs.core.methods import Entry
from hpcfs.core.options import Count, NonNegative, Options, Share
from hpcfs.data.options import IncludeExclude, Loading, Reading, Splitting
from hpcfs.evaluation.options import Selecting
from hpcfs.models.classifiers import CLASSIFIERS, Training
from hpcfs.roughset.options import Changing, Exploring, Metric, Reducing, Tolerance
from hpcfs.selection.criteria import (
    CRITERIA,
    DEFAULT_CRITERION,
    CriterionName,
    Scoring,
    criteria_behind,
)


def _split_at_commas(hint: Any, tokens: Sequence[Token]) -> Any:
    return convert(hint, [part.strip() for token in tokens for part in token.value.split(",")])


COMMA_SEPARATED = Parameter(converter=_split_at_commas)

Output = Annotated[Path, Parameter(alias="-o")]
TermKind: Any = Loading.__dataclass_fields__["terms"].type
Methods = list[tuple[Mapping[str, Entry], Sequence[str]]]

WORDS_OR_FILE = ("stop_words", "remove", "include", "exclude")
"""Options that take their words as given, or from a file."""

HDF5_SUFFIXES = (".h5", ".h5ad", ".hdf5")
_OTHER_SUFFIXES = {".arff", ".csv", ".data", ".gz", ".html", ".json", ".jsonl", ".mat", ".npz"}
_OTHER_SUFFIXES |= {".parquet", ".svm", ".toml", ".tsv", ".txt", ".xls", ".xlsx"}

_DURATION = re.compile(r"(?:(\d{1,6})-)?(\d{1,9}(?::\d{1,9}){0,2})")


def limit_seconds(limit: str | None) -> float:
    """Return the seconds in M, M:S, H:M:S, D-H, D-H:M or D-H:M:S. Zero means no limit."""
    if limit is None or limit.upper() in ("UNLIMITED", "INFINITE"):
        return math.inf
    if not (match := _DURATION.fullmatch(limit)):
        raise InputError(f"--time-limit cannot be {limit!r}: give MINUTES, H:MM:SS or DAYS-H:MM:SS")
    days, parts = match[1], match[2].split(":")
    units = (3600, 60, 1) if days or len(parts) == 3 else (60, 1)
    seconds = sum(int(part) * unit for part, unit in zip(parts, units, strict=False))
    return 86400 * int(days or 0) + seconds or math.inf


@dataclass(frozen=True, kw_only=True)
class Command(Options):
    """Output"""

    json: bool = False
    """Print one JSON object in place of the summary."""

    @classmethod
    def command(cls) -> str:
        """Return the name that users type."""
        return cls.__name__.lower()

    def methods(self) -> Methods:
        """Return each table whose options this command has, and the methods chosen from it."""
        return []

    def input_paths(self) -> dict[str, list[Path]]:
        """Return the options that name inputs, with the paths in each."""
        found = {}
        for name, value in vars(self).items():
            items = value if isinstance(value, tuple) else (value,)
            if name in WORDS_OR_FILE and len(items) == 1 and isfile(items[0] or ""):  # noqa: PTH113
                found[name] = [Path(items[0])]
            elif name != "output" and any(isinstance(item, Path) for item in items):
                found[name] = list(items)
        return found


@dataclass(frozen=True, kw_only=True)
class FileCommand(Command):
    """Output"""

    output: Output
    """The file to write."""

    @property
    def writes_hdf5(self) -> bool:
        """Whether the output has a header, which records a fingerprint of the inputs."""
        return True

    def check_suffix(self) -> None:
        """Refuse an output whose name tells of another format."""
        if self.writes_hdf5 and self.output.suffix.lower() in _OTHER_SUFFIXES:
            raise InputError(
                f"{self.command()} writes HDF5, so {self.output} is a misleading name; "
                "end it in .h5, and use `hpcfs export` for other formats"
            )


@dataclass(frozen=True, kw_only=True)
class Stopping(Options):
    """Checkpoints"""

    time_limit: str | None = None
    """Save and stop with status 75 ahead of this time, given as for Slurm: MINUTES or H:MM:SS."""
    checkpoint_every: NonNegative = 300.0
    """Seconds between checkpoints."""

    def __post_init__(self) -> None:
        super().__post_init__()
        limit_seconds(self.time_limit)


@dataclass(frozen=True, kw_only=True)
class Learning(Loading, FileCommand):
    """Input"""

    data: tuple[Path, ...] = field(kw_only=False)
    """A dataset file, or any source: files, a pattern, a folder per class, or example:NAME."""


@dataclass(frozen=True, kw_only=True)
class Run(Stopping, Command):
    """Run the steps of a job file, skipping those that are up to date."""

    job: Path = field(kw_only=False)
    """A job file in TOML."""
    output: Annotated[Path | None, Parameter(alias="-o")] = None
    """The folder to write to, in place of the job file's."""
    set: tuple[str, ...] = ()
    """Override one key of the job file, as in select.k=500. Repeat for more."""
    force: bool = False
    """Run every step, even those that are up to date."""


@dataclass(frozen=True, kw_only=True)
class Prepare(Learning):
    """Turn documents, a table or a matrix into a dataset file."""

    like: Path | None = None
    """Reuse the vocabulary, IDF and columns of this dataset, reduct or model."""


@dataclass(frozen=True, kw_only=True)
class Select(Stopping, IncludeExclude, Selecting, Learning):
    """Choose the features that carry the most information about the label."""

    k: Annotated[Count | Literal["auto"], Parameter(name="-k")] = 200
    """How many features to choose; "auto" is the fewest that score within --tolerance."""

    def methods(self) -> Methods:
        return [(CRITERIA, criteria_behind(self.criterion))]


@dataclass(frozen=True, kw_only=True)
class Reduce(Stopping, IncludeExclude, Exploring, Reducing, Learning):
    """Find a minimal set of columns that tells the classes apart as well as all do."""

    features: Path | None = None
    """Start from the features of this selection or reduct."""
    sample: Share | None = None
    """Use only this share of each class."""


@dataclass(frozen=True, kw_only=True)
class Update(Exploring, Changing, Reading, FileCommand):
    """Bring a reduct up to date with added rows, removed rows or added columns."""

    reduct: Path = field(kw_only=False)
    """The reduct to start from."""
    explain: bool = False
    """Measure dependency, significance and the approximations again, which searches all rows."""
    each_batch: bool = False
    """Settle the reduct after each batch, and report what it changed and how long that took."""


@dataclass(frozen=True, kw_only=True)
class Train(Changing, Training, Learning):
    """Fit a classifier, on all features or on chosen ones."""

    features: Path | None = None
    """Use only the features of this selection or reduct."""

    def methods(self) -> Methods:
        return [(CLASSIFIERS, self.possible_names)]


@dataclass(frozen=True, kw_only=True)
class Predict(Splitting, Reading, FileCommand):
    """Classify rows with a model, and score the predictions if the rows have labels."""

    model: Path = field(kw_only=False)
    """A model from `train`."""
    data: tuple[Path, ...] = field(kw_only=False)
    """A dataset file or any source, with or without labels."""
    keep_neighbors: bool = False
    """For KNN: also store each row's neighbours and their similarities."""
    explain: Count | None = None
    """For a linear model: also store each row's most telling features, this many."""


@dataclass(frozen=True, kw_only=True)
class Compare(Stopping, Training, IncludeExclude, Scoring, Learning):
    """Score several criteria against the number of features, with intervals and tests."""

    test: tuple[Path, ...] = ()
    """Score on these rows in place of cross-validation."""
    test_labels: Path | None = None
    """A file with one label to a line, for a test matrix that holds none."""
    criteria: Annotated[tuple[CriterionName | Literal["reduct"], ...], COMMA_SEPARATED] = (
        "renyi",
        "chi2",
        "anova",
        "ig",
        "parzen",
    )
    """The criteria to compare, separated by commas. The default drops those that cannot run."""
    k: Annotated[tuple[Count, ...], COMMA_SEPARATED, Parameter(name="-k")] = ()
    """The numbers of features to try; by default, a ladder that suits the data's width."""
    delta: Annotated[tuple[NonNegative | Literal["auto"], ...], COMMA_SEPARATED] = ("auto",)
    """The radii to try for the criterion "reduct"."""
    tolerance: Annotated[tuple[Tolerance, ...], COMMA_SEPARATED] = (0.0,)
    """The tolerances to try for the criterion "reduct", each with every radius."""
    metric: Metric = "manhattan"
    """The metric for the criterion "reduct"."""
    reduct_terms: Count = 500
    """For "reduct" on text: how many terms Rényi selection hands to the reduction."""
    folds: Annotated[int, Meta(ge=2)] = 5
    """How many stratified folds to cross-validate on."""
    repeats: Count = 1
    """How many times to cross-validate, on new folds. More make the tests sharper."""
    features: tuple[Path, ...] = ()
    """Also score the features in this file: names, one to a line, or a selection or reduct."""
    terms: Annotated[tuple[TermKind, ...], COMMA_SEPARATED] = ("words",)  # type: ignore[assignment]
    """The kinds of term to set side by side, separated by commas."""

    def methods(self) -> Methods:
        # A reduct of text starts from a selection, and shares `classic` with it.
        criteria = [name if name in CRITERIA else DEFAULT_CRITERION for name in self.criteria]
        return [(CRITERIA, criteria), (CLASSIFIERS, self.possible_names)]

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.test and self.holdout:
            raise InputError("--test and --holdout each say what to score; give only one")
        if self.test_labels and not self.test:
            raise InputError("--test-labels needs --test")
        if self.repeats > 1 and (self.test or self.holdout):
            raise InputError("--repeats is for cross-validation; drop it, or --test and --holdout")
        for name in ("criteria", "delta", "tolerance", "terms"):
            if not getattr(self, name):
                raise InputError(f"--{name} needs at least one value")

    def loading(self, terms: str) -> Loading:
        """Return the options for reading the data, with one kind of term."""
        return Loading.of(SimpleNamespace(**vars(self) | {"terms": terms}))


@dataclass(frozen=True, kw_only=True)
class Report(FileCommand):
    """Write one self-contained HTML page about some result files."""

    files: tuple[Path, ...] = field(kw_only=False)
    """Any files that hpcfs wrote."""

    writes_hdf5 = False

    def check_suffix(self) -> None:
        # Else `report -o results/*.h5` would replace the first result with the page.
        if self.output.suffix.lower() not in (".html", ".htm"):
            raise InputError(
                f"report writes HTML, so {self.output} is a misleading name; end it in .html"
            )


@dataclass(frozen=True, kw_only=True)
class Export(Reading, FileCommand):
    """Write a result as CSV, SVG, Markdown or LaTeX, or data as HDF5 or svmlight."""

    file: Path = field(kw_only=False)
    """A result, for .csv, .svg, .md or .tex; or any data, for .h5 or .svm."""
    more_files: tuple[Path, ...] = field(default=(), kw_only=False)
    """For .md or .tex: comparisons on more data sets, for the same table."""
    features: Path | None = None
    """Keep only the features of this selection or reduct, in their order of choice."""
    like: Path | None = None
    """For test data: use the columns, IDF and class numbers of this dataset, reduct or model."""

    @property
    def writes_hdf5(self) -> bool:
        return self.output.suffix.lower() in HDF5_SUFFIXES


@dataclass(frozen=True, kw_only=True)
class Show(Command):
    """Print what a file holds and how it was made."""

    file: Path = field(kw_only=False)
    """A file that hpcfs wrote."""


@dataclass(frozen=True, kw_only=True)
class Init(Reading, Command):
    """Look at your data, and write a commented job file and a Slurm script for it."""

    data: Path | None = field(default=None, kw_only=False)
    """Your training data."""
    test: Path | None = None
    """Your test data, if you have any."""
    output: Output = Path()
    """The folder to write to."""


@dataclass(frozen=True, kw_only=True)
class Doctor(Command):
    """Check MPI, the launcher, threads and the kernel cache, and say how to mend them."""


COMMANDS: tuple[type[Command], ...] = tuple(
    group
    for group in tuple(globals().values())
    if isinstance(group, type) and issubclass(group, Command) and not group.__subclasses__()
)
"""In order of definition, which is their order in the help."""
