"""One run of one step: its ranks, its clock, and the record that it leaves in its output."""

import json
import os
import resource
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import scipy

from hpcfs import __version__
from hpcfs.cli.flags import flag
from hpcfs.cli.options import Command, Export, FileCommand, Report, Select, Stopping, Update
from hpcfs.cli.summary import Summary
from hpcfs.core.errors import InputError
from hpcfs.core.methods import unused_options
from hpcfs.core.timing import seconds_so_far, timed
from hpcfs.data.dataset import Dataset
from hpcfs.data.provenance import Provenance, ProvenanceStep, merged
from hpcfs.io.paths import expand, files_under, is_example, real_path
from hpcfs.io.store.fingerprints import fingerprint, fingerprint_files, noting_reads
from hpcfs.io.store.hdf5 import is_hdf5
from hpcfs.io.store.header import Header
from hpcfs.io.store.results import write_result
from hpcfs.parallel.world import World

_OTHER_FORMATS = {".arff", ".csv", ".data", ".gz", ".html", ".json", ".jsonl", ".mat", ".npz"}
_OTHER_FORMATS |= {".parquet", ".svm", ".toml", ".tsv", ".txt", ".xls", ".xlsx"}
_NO_BEARING = {"json", "output", *(field.name for field in fields(Stopping))}
"""The options that cannot change a result."""


class Context:
    """What a command needs besides its options, of which the user has `given` some by name."""

    def __init__(self, options: Command, world: World, given: Collection[str] = ()) -> None:
        self.options, self.world, self._given = options, world, given
        self._input_paths = options.input_paths()
        self._started = seconds_so_far()

    @property
    def origin(self) -> ProvenanceStep:
        """This command, as provenance names it."""
        options = self.options.as_dict()
        kept = {name: options[name] for name in options if name not in _NO_BEARING - {"output"}}
        return ProvenanceStep(None, self.options.command(), json.dumps(kept))

    def provenance(self, dataset: Dataset, earlier: Provenance = ()) -> Provenance:
        """Return that of something which this command fits on a dataset. Collective."""
        own = self.origin.having_seen(dataset.digests, self.world)
        return merged(dataset.preparation.provenance, earlier, (own,))

    @cached_property
    def input_fingerprint(self) -> str:
        """A digest of all that decides the result: program, options and the inputs' contents."""
        return self.fingerprint_with()

    def fingerprint_with(self, **changed: Any) -> str:
        """Return the `input_fingerprint` that this step would have with some options changed."""
        deciding = {
            name: repr(value)
            for name, value in (self.options.as_dict() | changed).items()
            if name not in _NO_BEARING and name not in self._input_paths
        }
        # One built-in example is SciPy's own text.
        versions = __version__, scipy.__version__
        return fingerprint(versions, deciding, self._inputs[1], self._contents)

    @contextmanager
    def fingerprinting(self) -> Iterator[None]:
        """Run a step so that its fingerprint is of the inputs as it read them. Collective."""
        files = self._inputs[0]
        # `select` asks for the fingerprint as soon as it has its data, so one reading serves both.
        shared = isinstance(self.options, Select) and self.world.on_root(
            lambda: all(map(is_hdf5, files))
        )
        if isinstance(self.options, FileCommand) and not shared:
            _ = self.input_fingerprint  # Now, since an input may be replaced during the work.
        with noting_reads(files if shared else [], self.world):
            yield

    def check_output(self) -> None:
        """Refuse, before any long work, an output that can't be written or that is an input."""
        if isinstance(self.options, FileCommand):
            output, files = self.options.output, self._inputs[0]
            own = self.options.reduct if isinstance(self.options, Update) else None
            if output.suffix.lower() in _OTHER_FORMATS and not isinstance(
                self.options, Export | Report
            ):
                raise InputError(
                    f"{self.options.command()} writes HDF5, so {output} is a misleading name; "
                    "end it in .h5, and use `hpcfs export` for other formats"
                )
            self.world.on_root(lambda: _check_output(output, [f for f in files if f != own]))
            # Else `report -o results/*.h5` would replace the first result with the page.
            if isinstance(self.options, Report) and output.suffix.lower() not in (".html", ".htm"):
                raise InputError(
                    f"report writes HTML, so {output} is a misleading name; end it in .html"
                )

    def measured(self, summary: Summary) -> Summary:
        """Add the ranks, the time so far and the largest peak of memory."""
        seconds = {phase: total - self._started[phase] for phase, total in seconds_so_far().items()}
        unit = 1 << 20 if sys.platform == "darwin" else 1 << 10
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit
        figures = {
            "ranks": self.world.size,
            "seconds": {phase: round(spent, 4) for phase, spent in seconds.items()},
            "peak_mib": round(float(self.world.reduce(np.array([peak]), "max")[0]), 1),
        }
        return replace(summary, values=summary.values | figures)

    def header(self, kind: str, summary: Summary) -> Header:
        """Describe a file that this step is about to write."""
        return Header(
            kind=kind,
            command=self.options.command(),
            options=self.options.as_dict(),
            input_fingerprint=self.input_fingerprint,
            values=self.measured(summary).values,
            summary=summary.text,
            slurm_job_id=os.environ.get("SLURM_JOB_ID", ""),
        )

    def save(self, path: Path, kind: str, record: Any, summary: Summary) -> Summary:
        """Write rank 0's record and summary to a result file, and return the summary."""
        summary = self._with_unused_options(summary)
        header = self.header(kind, summary)
        with timed("write"):
            self.world.on_root(lambda: write_result(path, header, record))
        return summary

    def _with_unused_options(self, summary: Summary) -> Summary:
        lines, names = [], []
        for table, chosen in self.options.methods():
            if unused := sorted(unused_options(table, chosen).intersection(self._given)):
                flags, verb = ", ".join(map(flag, unused)), "has" if len(unused) == 1 else "have"
                lines.append(f"{flags} {verb} no effect with {', '.join(dict.fromkeys(chosen))}.")
                names += unused
        values = summary.values | ({"unused_options": names} if names else {})
        return Summary(values, [*summary.lines, *lines])

    @cached_property
    def _contents(self) -> str:
        return fingerprint_files(self._inputs[0], self.world)

    @cached_property
    def _inputs(self) -> tuple[list[Path], tuple[str, ...]]:
        """Every input file, and what each is called: a name can be a label, or tell a format."""

        def find() -> tuple[list[Path], tuple[str, ...]]:
            files, names = [], []
            for option, paths in self._input_paths.items():
                found = expand(paths)
                if len({path.parent for path in found}) > 1:
                    names += [path.absolute().parent.name for path in found]
                for path in found:
                    inside = files_under(path) if path.is_dir() else []
                    files += inside if path.is_dir() or is_example(path) else [path]
                    names += [option, path.name, *(str(file.relative_to(path)) for file in inside)]
            return files, tuple(map(ascii, names))

        return self.world.on_root(find)


def _check_output(output: Path, inputs: list[Path]) -> None:
    real = real_path(output)
    if output.exists() and not output.is_file():
        raise InputError(f"the output {output} is a folder or a device; give a file's name")
    if output.exists() and any(output.samefile(file) for file in inputs):
        raise InputError(f"the output {output} is also an input; choose another name")
    folder = next(parent for parent in real.parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"cannot write {output}: {folder} is not a writable folder")
