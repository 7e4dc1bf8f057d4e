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
from hpcfs.cli.flags import flag, in_flags
from hpcfs.cli.inputs import Inputs, find_inputs
from hpcfs.cli.options import Command, FileCommand, Select, Stopping
from hpcfs.cli.summary import Summary
from hpcfs.core.methods import unused_options
from hpcfs.core.timing import seconds_so_far, timed
from hpcfs.data.dataset import Dataset
from hpcfs.data.provenance import Provenance, ProvenanceStep, merged
from hpcfs.io.store.datasets import write_dataset
from hpcfs.io.store.fingerprints import fingerprint, fingerprint_files, noting_reads
from hpcfs.io.store.hdf5 import is_hdf5
from hpcfs.io.store.header import Header
from hpcfs.io.store.results import write_result
from hpcfs.io.store.schema import NEXT_ID
from hpcfs.parallel.world import World

_NOT_IN_FINGERPRINT = {"json", "output", *(field.name for field in fields(Stopping))}
"""The options that cannot change a result."""


class Context:
    """What a command needs besides its options, of which the user has `given` some by name."""

    def __init__(self, options: Command, world: World, given: Collection[str] = ()) -> None:
        self.options, self.world, self._given = options, world, given
        self._started = seconds_so_far()

    @cached_property
    def inputs(self) -> Inputs:
        """Every file that the step reads. Collective on first use."""
        return self.world.on_root(lambda: find_inputs(self.options))

    @property
    def provenance_step(self) -> ProvenanceStep:
        """This command, as provenance names it."""
        left_out = _NOT_IN_FINGERPRINT - {"output"}
        kept = {k: v for k, v in self.options.as_dict().items() if k not in left_out}
        return ProvenanceStep(None, self.options.command(), json.dumps(kept))

    def provenance(self, dataset: Dataset, earlier: Provenance = ()) -> Provenance:
        """Return that of something which this command fits on a dataset. Collective."""
        own = self.provenance_step.having_seen(dataset.digests, self.world)
        return merged(dataset.preparation.provenance, earlier, (own,))

    @cached_property
    def input_fingerprint(self) -> str:
        """A digest of all that decides the result: program, options and the inputs' contents."""
        return self.fingerprint_with()

    def fingerprint_with(self, **changed: Any) -> str:
        """Return the `input_fingerprint` that this step would have with some options changed."""
        left_out = _NOT_IN_FINGERPRINT | self.options.input_paths().keys()
        options = self.options.as_dict() | changed
        deciding = {name: repr(value) for name, value in options.items() if name not in left_out}
        # One built-in example is SciPy's own text.
        versions = __version__, scipy.__version__
        return fingerprint(versions, deciding, self.inputs.names, self._contents)

    @contextmanager
    def fingerprinting(self) -> Iterator[None]:
        """Run a step so that its fingerprint is of the inputs as it read them. Collective."""
        options, files = self.options, self.inputs.files
        # `select` asks for the fingerprint as soon as it has its data, so one reading serves both.
        is_select = isinstance(options, Select)
        hash_while_reading = is_select and self.world.on_root(lambda: all(map(is_hdf5, files)))
        if isinstance(options, FileCommand) and options.writes_hdf5 and not hash_while_reading:
            _ = self.input_fingerprint  # Now, since an input may be replaced during the work.
        with noting_reads(files if hash_while_reading else [], self.world):
            yield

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

    def _header(self, kind: str, summary: Summary) -> Header:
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
        summary += self._unused_options(summary.values.get("classifier"))
        header = self._header(kind, summary)
        with timed("write"):
            self.world.on_root(lambda: write_result(path, header, record))
        return summary

    def save_dataset(self, path: Path, dataset: Dataset, summary: Summary, **more: Any) -> Summary:
        """Write the rows of all ranks to a dataset file, and return the summary."""
        header = self._header("dataset", summary)
        with timed("write"):
            write_dataset(path, header, dataset, self.world, **more)
        return summary

    def _unused_options(self, classifier: str | None) -> Summary:
        lines, names = [], []
        for registry, chosen in self.options.methods():
            if classifier and classifier in chosen:  # The target has settled which default it is.
                chosen = [classifier]
            if unused := sorted(unused_options(registry, chosen).intersection(self._given)):
                flags, verb = ", ".join(map(flag, unused)), "has" if len(unused) == 1 else "have"
                lines.append(f"{flags} {verb} no effect with {', '.join(dict.fromkeys(chosen))}.")
                names += unused
        return Summary({"unused_options": names} if names else {}, lines)

    @cached_property
    def _contents(self) -> str:
        return fingerprint_files(self.inputs.files, self.world)


def dataset_values(dataset: Dataset, world: World) -> dict[str, Any]:
    """Return what a summary says about rows that were written. Collective."""
    return {
        "kind": dataset.kind,
        NEXT_ID: dataset.next_id,
        "units": dataset.preparation.units,
        "n_rows": world.total(dataset.n_rows),
        "n_features": dataset.n_features,
        "target": dataset.target.form,
        "classes": dataset.target.names.tolist(),
        "class_sizes": dataset.target.sizes(world).tolist(),
        "notes": list(map(in_flags, dataset.notes)),
    }
