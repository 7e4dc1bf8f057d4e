"""The options of each command. A class's name is its command, and its docstring the help."""

from dataclasses import dataclass, field
from os.path import isfile
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter
from msgspec import Meta

from hpcfs.errors import InputError
from hpcfs.options.base import COMMA_SEPARATED, Count, NonNegative, Options, Share
from hpcfs.options.durations import limit_seconds
from hpcfs.options.reading import Reading
from hpcfs.options.reduction import Metric, Reducing
from hpcfs.options.selection import Criterion, Naming, Scoring
from hpcfs.options.splitting import Splitting
from hpcfs.options.training import Training
from hpcfs.options.weighting import Weighting

Output = Annotated[Path, Parameter(alias="-o")]

WORDS_OR_FILE = ("stop_words", "remove")
"""Options that take their words as given, or from a file."""


@dataclass(frozen=True, kw_only=True)
class Command(Options):
    """Output"""

    json: bool = False
    """Print one JSON object in place of the summary."""

    @classmethod
    def command(cls) -> str:
        """Return the name that users type."""
        return cls.__name__.lower()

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
class Step(Command):
    """Output"""

    output: Output
    """The file to write."""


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
class Learning(Splitting, Weighting, Reading, Step):
    """Input"""

    data: tuple[Path, ...] = field(kw_only=False)
    """A dataset file, or any source: files, a pattern, a folder per class, or example:NAME."""


@dataclass(frozen=True, kw_only=True)
class Prepare(Learning):
    """Turn documents, a table or a matrix into a dataset file."""

    like: Path | None = None
    """Reuse the vocabulary, IDF and columns of this dataset, reduct or model."""


@dataclass(frozen=True, kw_only=True)
class Select(Stopping, Naming, Scoring, Learning):
    """Choose the features that carry the most information about the label."""

    k: Annotated[Count | Literal["auto"], Parameter(name="-k")] = 200
    """How many features to choose; "auto" is the fewest that score within --tolerance."""
    criterion: Criterion = "renyi"
    """What a feature is scored by."""
    tolerance: NonNegative = 0.01
    """For -k auto: how much held-out macro-F1 may be given up against the best k."""
    max_k: Count = 2000
    """For -k auto: the largest k to try."""


@dataclass(frozen=True, kw_only=True)
class Reduce(Stopping, Naming, Reducing, Learning):
    """Find a minimal set of columns that tells the classes apart as well as all do."""

    features: Path | None = None
    """Start from the features of this selection or reduct."""
    sample: Share | None = None
    """Use only this share of each class."""


@dataclass(frozen=True, kw_only=True)
class Changing(Options):
    """Changes to the rows"""

    add: tuple[Path, ...] = ()
    """Rows to add."""
    remove: tuple[str, ...] = ()
    """Ids of rows to remove, separated by commas, or a file with one to a line."""
    add_columns: Path | None = None
    """A table of new columns for the same rows."""
    allow_repeat: bool = False
    """Add a batch even if the rows already hold one just like it."""

    @property
    def has_changes(self) -> bool:
        return bool(self.add or self.remove or self.add_columns)


@dataclass(frozen=True, kw_only=True)
class Update(Changing, Reading, Step):
    """Bring a reduct up to date with added rows, removed rows or added columns."""

    reduct: Path = field(kw_only=False)
    """The reduct to start from."""
    explain: bool = False
    """Measure dependency, significance and the approximations again, which searches all rows."""


@dataclass(frozen=True, kw_only=True)
class Train(Changing, Training, Learning):
    """Fit a classifier, on all features or on chosen ones."""

    features: Path | None = None
    """Use only the features of this selection or reduct."""


@dataclass(frozen=True, kw_only=True)
class Predict(Splitting, Reading, Step):
    """Classify rows with a model, and score the predictions if the rows have labels."""

    model: Path = field(kw_only=False)
    """A model from `train`."""
    data: tuple[Path, ...] = field(kw_only=False)
    """A dataset file or any source, with or without labels."""
    keep_neighbors: bool = False
    """For KNN: also store each row's neighbours and their similarities."""


@dataclass(frozen=True, kw_only=True)
class Compare(Stopping, Training, Naming, Scoring, Learning):
    """Measure accuracy against the number of features, for several criteria."""

    test: tuple[Path, ...] = ()
    """Score on these rows in place of cross-validation."""
    test_labels: Path | None = None
    """A file with one label to a line, for a test matrix that holds none."""
    criteria: Annotated[tuple[Criterion | Literal["reduct"], ...], COMMA_SEPARATED] = (
        "renyi",
        "chi2",
        "anova",
        "ig",
    )
    """The criteria to compare, separated by commas."""
    k: Annotated[tuple[Count, ...], COMMA_SEPARATED, Parameter(name="-k")] = ()
    """The numbers of features to try; by default, a ladder that suits the data's width."""
    delta: Annotated[tuple[NonNegative | Literal["auto"], ...], COMMA_SEPARATED] = ("auto",)
    """The radii to try for the criterion "reduct"."""
    metric: Metric = "manhattan"
    """The metric for the criterion "reduct"."""
    reduct_terms: Count = 500
    """For "reduct" on text: how many terms Rényi selection hands to the reduction."""
    folds: Annotated[int, Meta(ge=2)] = 5
    """How many stratified folds to cross-validate on."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.test and self.holdout:
            raise InputError("--test and --holdout each say what to score; give only one")
        if self.test_labels and not self.test:
            raise InputError("--test-labels needs --test")
        if not (self.criteria and self.delta):
            raise InputError("--criteria and --delta each need at least one value")


@dataclass(frozen=True, kw_only=True)
class Report(Step):
    """Write one self-contained HTML page about some result files."""

    files: tuple[Path, ...] = field(kw_only=False)
    """Any files that hpcfs wrote."""


@dataclass(frozen=True, kw_only=True)
class Export(Reading, Step):
    """Write a result as CSV, or data cut down to chosen features as HDF5 or svmlight."""

    file: Path = field(kw_only=False)
    """For .csv, a selection, reduct, predictions or comparison; for .h5 or .svm, any data."""
    features: Path | None = None
    """Keep only the features of this selection or reduct, in their order of choice."""
    like: Path | None = None
    """For test data: use the columns, IDF and class numbers of this dataset, reduct or model."""


@dataclass(frozen=True, kw_only=True)
class Show(Command):
    """Print what a file holds and how it was made."""

    file: Path = field(kw_only=False)
    """A file that hpcfs wrote."""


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
class Init(Command):
    """Write a commented job file and a Slurm script for your data."""

    data: Path | None = field(default=None, kw_only=False)
    """Your training data."""
    test: Path | None = None
    """Your test data, if you have any."""
    output: Output = Path()
    """The folder to write to."""


@dataclass(frozen=True, kw_only=True)
class Doctor(Command):
    """Check MPI, the launcher, threads and the kernel cache, and say how to mend them."""


COMMANDS: tuple[type[Command], ...] = (
    Run,
    Prepare,
    Select,
    Reduce,
    Update,
    Train,
    Predict,
    Compare,
    Report,
    Export,
    Show,
    Init,
    Doctor,
)
