"""From a job file's TOML to the commands that it stands for, each wired to the ones before."""

import tomllib
from collections.abc import Collection, Sequence
from dataclasses import Field, fields
from os.path import isfile
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin

from hpcfs.cli.options import (
    WORDS_OR_FILE,
    Compare,
    FileCommand,
    Predict,
    Prepare,
    Reduce,
    Report,
    Run,
    Select,
    Stopping,
    Train,
    Update,
)
from hpcfs.core.errors import InputError, rewrite_option_names, suggestion
from hpcfs.core.options import Options
from hpcfs.data.options import IncludeExclude, Loading, Reading, Splitting
from hpcfs.io.paths import is_example
from hpcfs.models.classifiers import Training
from hpcfs.roughset.options import Changing

TomlTable = dict[str, Any]

_OTHER_SPELLINGS = {"cost": "C"}


def read_job(path: Path, overrides: Sequence[str] = ()) -> TomlTable:
    """Parse a job file, and apply overrides of the form `table.key=value`."""
    try:
        job = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text, as a job file in TOML must be") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    for override in overrides:
        _override(job, override)
    return job


def known_keys(table: Any, known: Collection[str], where: str) -> TomlTable:
    """Return a table with `-` in its keys read as `_`, refusing any key that is not known."""
    if not isinstance(table, dict):
        raise InputError(f"{where} must be one table of keys and values")
    checked = {}
    for key, value in table.items():
        name = _OTHER_SPELLINGS.get(key, key.replace("-", "_"))
        if name not in known:
            raise InputError(f"{where} has no key {key!r}{suggestion(name, known)}")
        checked[name] = value
    return checked


def option_values(table: Any, options: type[Options], folder: Path, where: str) -> TomlTable:
    """Return a table's values in the shapes that `options` declares."""
    declared = {field.name: field for field in fields(options)}
    values = known_keys(table, declared, where)
    return {name: _shaped(value, declared[name], folder) for name, value in values.items()}


def resolved(value: Any, folder: Path) -> Any:
    """Return a path, or each in a list, as seen from the job file's folder."""
    if isinstance(value, list):
        return [resolved(item, folder) for item in value]
    if not isinstance(value, str) or is_example(Path(value)):
        return value
    return folder / Path(value).expanduser()


def _shaped(value: Any, field: Field[Any], folder: Path) -> Any:
    """Let one value stand for a list of one, and a number for a name."""
    takes_list = tuple in _parts(field.type)
    items = value if takes_list and isinstance(value, list) else [value]
    if str in _parts(field.type):
        items = [str(item) if type(item) is int else item for item in items]
    if Path in _parts(field.type):
        items = resolved(items, folder)
    elif field.name in WORDS_OR_FILE and len(items) == 1 and isfile(folder / str(items[0])):  # noqa: PTH113
        items = [str(folder / items[0])]
    return items if takes_list else items[0]


def _parts(hint: Any) -> list[Any]:
    """List every type that a type hint mentions."""
    return [get_origin(hint) or hint, *(part for inner in get_args(hint) for part in _parts(inner))]


def _override(job: TomlTable, override: str) -> None:
    path, equals, text = override.partition("=")
    name, dot, key = path.strip().rpartition(".")
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        value = text
    found = job.setdefault(name, {}) if dot else job
    tables = found if isinstance(found, list) else [found]
    if not equals or not all(isinstance(table, dict) for table in tables):
        raise InputError(f"--set takes TABLE.KEY=VALUE, such as select.k=500, not {override!r}")
    for table in tables:
        table[key] = value


S = TypeVar("S", bound=FileCommand)

_TABLES = ("data", "prepare", "select", "reduce", "update", "train", "predict", "compare", "report")
_SOURCES = ("train", "test", "test_labels")


Steps = list[tuple[FileCommand, set[str]]]
"""Each step's options, and the names of those that its own table gives."""


def plan(options: Run) -> Steps:
    """Return the job's steps in order, with every option checked."""
    planner = _Planner(options)
    return list(zip(planner.steps, planner.given, strict=True))


class _Planner:
    def __init__(self, options: Run) -> None:
        self._file, self._folder = options.job, options.job.parent
        job = read_job(options.job, options.set)
        self._job = known_keys(job, ("output", *_TABLES), str(self._file))
        self._output = options.output or resolved(self._job.get("output", "results"), self._folder)
        if not isinstance(self._output, Path):
            raise InputError(f"{self._file}: output must be a folder's name, in quotes")
        self._stopping = Stopping.of(options).as_dict()
        self.steps: list[FileCommand] = []
        self.given: list[set[str]] = []

        sources, preparing = self._sources()
        self._dataset = self._add(Prepare, "dataset.h5", self._table("prepare"), **preparing)
        self._features: dict[str, Path | None] = {"all": None}
        self._add_feature_steps()
        self._add_classifiers(sources)
        self._add_comparison(sources)
        if self._job.get("report") is not False:
            files = [step.output for step in self.steps]
            table = {} if self._job.get("report") is True else self._table("report")
            self._add(Report, "report.html", table, files=files)

    def _sources(self) -> tuple[TomlTable, TomlTable]:
        """Split [data] into its sources and its options for `prepare`."""
        where = f"{self._file}: [data]"
        shared = [field.name for field in fields(Loading)]
        data = known_keys(self._table("data"), (*_SOURCES, *shared), where)
        if "train" not in data:
            raise InputError(f'{where} needs the training data, as in train = "train.jsonl"')
        if "test" in data and "holdout" in data:
            raise InputError(f"{where} takes either test or holdout, not both")
        sources = {key: data.pop(key) for key in _SOURCES if key in data}
        preparing = option_values(data | {"data": sources["train"]}, Prepare, self._folder, where)
        return sources, preparing

    def _add_feature_steps(self) -> None:
        inherited = {"data": [self._dataset.output], "seed": self._dataset.seed}
        if "select" in self._job:
            step: FileCommand = self._add(
                Select, "selection.h5", self._table("select"), **inherited
            )
            self._features["select"] = step.output
        if "reduce" in self._job:
            table, features = self._features_for(self._table("reduce"))
            step = self._add(Reduce, "reduct.h5", table, **inherited, features=features)
            self._features["reduce"] = step.output
        if "update" in self._job:
            if "reduce" not in self._job:
                raise InputError(f"{self._file}: [update] needs a [reduce] to start from")
            step = self._add(Update, "updated.h5", self._table("update"), reduct=step.output)
            self._features["update"] = step.output

    def _add_classifiers(self, sources: TomlTable) -> None:
        if "data" in self._table("predict"):
            test: TomlTable = {}  # the job's held-out share and labels are not these rows'
        elif "test" in sources:
            given = {"data": sources["test"], "labels": sources.get("test_labels")}
            test = option_values(given, Predict, self._folder, f"{self._file}: [data]")
        else:
            test = self._options_of(Prepare, Reading, Splitting)
            test["data"] = self._dataset.data
        tested = "test" in sources or self._dataset.holdout or "data" in self._table("predict")
        if "predict" in self._job and not (tested and "train" in self._job):
            raise InputError(
                f"{self._file}: [predict] needs [train], and test or holdout in [data]"
            )

        tables = self._job.get("train", [])
        tables = tables if isinstance(tables, list) else [tables]
        for number, given_table in enumerate(tables, 1):
            suffix = f"-{number}.h5" if len(tables) > 1 else ".h5"
            table, features = self._features_for(given_table)
            rows = {"data": [self._dataset.output]} | self._options_of(Update, Changing, Reading)
            model = self._add(Train, "model" + suffix, table, **rows, features=features)
            if tested:
                table = self._table("predict")
                self._add(Predict, "predictions" + suffix, table, model=model.output, **test)

    def _add_comparison(self, sources: TomlTable) -> None:
        if "compare" in self._job:
            # From the source and not the dataset, so that each fold fits its own TF-IDF.
            inherited = self._options_of(Prepare, Loading)
            inherited |= {"data": self._dataset.data} | self._options_of(Select, IncludeExclude)
            table = self._table("compare")
            for step in reversed(self.steps):
                # Another classifier's options would not suit the one that the table names.
                if isinstance(step, Train) and table.get("classifier") in (None, step.classifier):
                    inherited |= Training.of(step).as_dict()
            if "test" not in table:
                table = {key: sources[key] for key in sources.keys() - {"train"}} | table
            self._add(Compare, "comparison.h5", table, **inherited)

    def _options_of(self, command: type[FileCommand], *groups: type[Options]) -> TomlTable:
        """Return some groups of the options of an earlier step, if the job has it."""
        steps = [step for step in self.steps if isinstance(step, command)]
        return {
            k: v for step in steps for group in groups for k, v in group.of(step).as_dict().items()
        }

    def _table(self, name: str) -> TomlTable:
        table = self._job.get(name, {})
        if not isinstance(table, dict):
            raise InputError(f"{self._file}: {name} must be one table, headed [{name}]")
        return table

    def _features_for(self, table: Any) -> tuple[Any, Path | None]:
        """Take a `features` key that names an earlier step out of a table; default to the last."""
        if isinstance(table, dict) and str(table.get("features")) in self._features:
            rest = dict(table)
            return rest, self._features[rest.pop("features")]
        return table, [*self._features.values()][-1]

    def _add(self, command: type[S], name: str, table: Any, /, **wiring: Any) -> S:
        where = f"{self._file}: [{command.command()}]"
        given = option_values(table, command, self._folder, where)
        given["output"] = self._output / str(table.get("output", name))
        inherited: TomlTable = self._stopping if issubclass(command, Stopping) else {}
        try:
            step = command(**inherited | wiring | given)
        except InputError as error:
            raise InputError(
                f"{where} {rewrite_option_names(str(error), lambda name, _: name).lstrip('-')}"
            ) from None
        self.steps.append(step)
        self.given.append(set(given))
        return step
