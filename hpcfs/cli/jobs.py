"""From a job file's TOML to the commands that it stands for, each wired to the ones before."""

import tomllib
from collections.abc import Collection, Sequence
from dataclasses import Field, fields, replace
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
from hpcfs.selection.criteria import AUTO

Section = dict[str, Any]
"""A table of TOML, such as [select]."""
Steps = list[tuple[FileCommand, set[str]]]
"""Each step's options, and the names of those that its own section gives."""
S = TypeVar("S", bound=FileCommand)

_OTHER_SPELLINGS = {"cost": "C"}
_STEPS = ("prepare", "select", "reduce", "update", "train", "predict", "compare", "report")
_SOURCES = ("train", "test", "test_labels")


def read_job(path: Path, overrides: Sequence[str] = ()) -> Section:
    """Parse a job file, and apply overrides of the form `section.key=value`."""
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


def known_keys(section: Any, known: Collection[str], where: str) -> Section:
    """Return a section with `-` in its keys read as `_`, refusing any key that is not known."""
    if not isinstance(section, dict):
        raise InputError(f"{where} must be one table of keys and values")
    checked = {}
    for key, value in section.items():
        name = _OTHER_SPELLINGS.get(key, key.replace("-", "_"))
        if name not in known:
            raise InputError(f"{where} has no key {key!r}{suggestion(name, known)}")
        checked[name] = value
    return checked


def option_values(section: Any, options: type[Options], folder: Path, where: str) -> Section:
    """Return a section's values in the shapes that `options` declares."""
    declared = {field.name: field for field in fields(options)}
    values = known_keys(section, declared, where)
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


def _override(job: Section, override: str) -> None:
    path, equals, text = override.partition("=")
    name, dot, key = path.strip().rpartition(".")
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        value = text
    found = job.setdefault(name, {}) if dot else job
    sections = found if isinstance(found, list) else [found]
    if not equals or not all(isinstance(section, dict) for section in sections):
        raise InputError(f"--set takes TABLE.KEY=VALUE, such as select.k=500, not {override!r}")
    for section in sections:
        section[key] = value


def plan(options: Run) -> Steps:
    """Return the job's steps in order, with every option checked."""
    return _Planner(options).plan()


def with_judge(step: FileCommand, steps: Steps, form: str) -> FileCommand:
    """Let a job's one classifier judge the criteria. Its default waits for the target's `form`."""
    if not isinstance(step, Select) or step.criterion != AUTO or step.judge:
        return step
    names = {other.suited_to(form).name for other, _ in steps if isinstance(other, Train)}
    return replace(step, judge=names.pop()) if len(names) == 1 else step


class _Planner:
    def __init__(self, options: Run) -> None:
        self._file, self._folder = options.job, options.job.parent
        job = read_job(options.job, options.set)
        self._job = known_keys(job, ("output", "data", *_STEPS), str(self._file))
        self._output = options.output or resolved(self._job.get("output", "results"), self._folder)
        if not isinstance(self._output, Path):
            raise InputError(f"{self._file}: output must be a folder's name, in quotes")
        self._stopping = Stopping.of(options).as_dict()
        self._steps: Steps = []
        self._features: dict[str, Path | None] = {"all": None}

    def plan(self) -> Steps:
        sources, preparing = self._sources()
        dataset = self._add(Prepare, "dataset.h5", self._section("prepare"), **preparing)
        self._add_feature_steps(dataset)
        self._add_classifiers(dataset, self._test_options(dataset, sources))
        if "compare" in self._job:
            self._add_comparison(dataset, sources)
        if (report := self._job.get("report")) is not False:
            section = {} if report is True else self._section("report")
            files = [step.output for step, _ in self._steps]
            self._add(Report, "report.html", section, files=files)
        return self._steps

    def _sources(self) -> tuple[Section, Section]:
        """Split [data] into its sources and its options for `prepare`."""
        where = f"{self._file}: [data]"
        shared = [field.name for field in fields(Loading)]
        data = known_keys(self._section("data"), (*_SOURCES, *shared), where)
        if "train" not in data:
            raise InputError(f'{where} needs the training data, as in train = "train.jsonl"')
        if "test" in data and "holdout" in data:
            raise InputError(f"{where} takes either test or holdout, not both")
        sources = {key: data.pop(key) for key in _SOURCES if key in data}
        preparing = option_values(data | {"data": sources["train"]}, Prepare, self._folder, where)
        return sources, preparing

    def _add_feature_steps(self, dataset: Prepare) -> None:
        inherited, made = {"data": [dataset.output], "seed": dataset.seed}, self._features
        if "select" in self._job:
            selection = self._add(Select, "selection.h5", self._section("select"), **inherited)
            made["select"] = selection.output
        if "reduce" in self._job:
            section, features = self._features_for(self._section("reduce"))
            reduct = self._add(Reduce, "reduct.h5", section, **inherited, features=features)
            made["reduce"] = reduct.output
        if "update" in self._job:
            if "reduce" not in self._job:
                raise InputError(f"{self._file}: [update] needs a [reduce] to start from")
            section = self._section("update")
            made["update"] = self._add(Update, "updated.h5", section, reduct=reduct.output).output

    def _test_options(self, dataset: Prepare, sources: Section) -> Section | None:
        """Return what tells `predict` its rows, or None if the job has none to predict."""
        if "data" in self._section("predict"):
            return {}  # the job's held-out share and labels are not these rows'
        if "test" in sources:
            given = {"data": sources["test"], "labels": sources.get("test_labels")}
            return option_values(given, Predict, self._folder, f"{self._file}: [data]")
        if dataset.holdout:
            return self._options_of(Prepare, Reading, Splitting) | {"data": dataset.data}
        return None

    def _add_classifiers(self, dataset: Prepare, test: Section | None) -> None:
        if "predict" in self._job and (test is None or "train" not in self._job):
            needs = "[train], and test or holdout in [data]"
            raise InputError(f"{self._file}: [predict] needs {needs}")
        rows = {"data": [dataset.output]} | self._options_of(Update, Changing, Reading)
        sections = self._job.get("train", [])
        sections = sections if isinstance(sections, list) else [sections]
        for number, given in enumerate(sections, 1):
            suffix = f"-{number}.h5" if len(sections) > 1 else ".h5"
            section, features = self._features_for(given)
            model = self._add(Train, "model" + suffix, section, **rows, features=features)
            if test is not None:
                section = self._section("predict")
                self._add(Predict, "predictions" + suffix, section, model=model.output, **test)

    def _add_comparison(self, dataset: Prepare, sources: Section) -> None:
        # From the source and not the dataset, so that each fold fits its own TF-IDF.
        inherited = self._options_of(Prepare, Loading) | {"data": dataset.data}
        inherited |= {"terms": [dataset.terms]} | self._options_of(Select, IncludeExclude)
        section = self._section("compare")
        for step, _ in reversed(self._steps):
            # Another classifier's options would not suit the one that the section names.
            if isinstance(step, Train) and section.get("classifier") in (
                None,
                *step.possible_names,
            ):
                inherited |= Training.of(step).as_dict()
        if "test" not in section:
            section = {key: sources[key] for key in sources.keys() - {"train"}} | section
        self._add(Compare, "comparison.h5", section, **inherited)

    def _options_of(self, command: type[FileCommand], *groups: type[Options]) -> Section:
        """Return some groups of the options of an earlier step, if the job has it."""
        found = (g.of(step) for step, _ in self._steps if isinstance(step, command) for g in groups)
        return {name: value for group in found for name, value in group.as_dict().items()}

    def _section(self, name: str) -> Section:
        section = self._job.get(name, {})
        if not isinstance(section, dict):
            raise InputError(f"{self._file}: {name} must be one table, headed [{name}]")
        return section

    def _features_for(self, section: Any) -> tuple[Any, Path | None]:
        """Take out a `features` key that names an earlier step. The default is the last one."""
        if isinstance(section, dict) and str(section.get("features")) in self._features:
            rest = dict(section)
            return rest, self._features[rest.pop("features")]
        return section, [*self._features.values()][-1]

    def _add(self, command: type[S], name: str, section: Any, /, **wiring: Any) -> S:
        where = f"{self._file}: [{command.command()}]"
        given = option_values(section, command, self._folder, where)
        given["output"] = self._output / str(section.get("output", name))
        inherited: Section = self._stopping if issubclass(command, Stopping) else {}
        try:
            step = command(**inherited | wiring | given)
        except InputError as error:
            message = rewrite_option_names(str(error), lambda name, _: name).lstrip("-")
            raise InputError(f"{where} {message}") from None
        self._steps.append((step, set(given)))
        return step
