"""Sources that are not matrices: rank 0 looks at them, and then the ranks share the rows."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from hpcfs.core.errors import InputError
from hpcfs.data.dataset import Dataset
from hpcfs.io.readers.dealing import Plan, stream
from hpcfs.io.readers.examples import read_example
from hpcfs.io.readers.folders import are_loose_documents, folder_plan, loose_plan
from hpcfs.io.readers.formats import read_sheet, sheet_format
from hpcfs.io.readers.jsonl import jsonl_plan
from hpcfs.io.readers.request import Request, listing
from hpcfs.io.readers.roles import assign_roles
from hpcfs.io.readers.sheets import Sheet, join
from hpcfs.io.readers.tables import ParsedTable, scatter, table_of
from hpcfs.io.readers.text_columns import column_plan
from hpcfs.parallel.world import World
from hpcfs.text.documents import DocumentStream


def open_raw(
    family: str, paths: Sequence[Path], request: Request, world: World
) -> Dataset | DocumentStream:
    """Return a table's block of rows, or a stream of documents. Collective."""
    with world.together():
        source = _examine(family, paths, request) if world.is_root else None
        if source and family == "file" and len(paths) > 1:
            files = f"Files: {listing([path.name for path in paths])}."
            source = replace(source, notes=(files, *source.notes))
    if world.broadcast(isinstance(source, ParsedTable)):
        return scatter(source if isinstance(source, ParsedTable) else None, request.kind, world)
    return stream(source if isinstance(source, Plan) else None, world)


def _examine(family: str, paths: Sequence[Path], request: Request) -> ParsedTable | Plan:
    for option in ("labels", "matrix_path", "label_path"):
        if getattr(request.given, option):
            raise InputError(f"`{option}=` is for matrices, and {paths[0]} is not one")
    if family == "folder":
        return folder_plan(paths, request)
    if family == "example":
        return _from_sheets(read_example(paths[0]), paths, request)
    if are_loose_documents(paths, request):
        return loose_plan(paths, request)
    if sheet_format(paths[0]) == "jsonl" and (plan := jsonl_plan(paths, request)):
        return plan
    return _from_sheets(read_sheet(paths[0], request), paths, request)


def _from_sheets(first: Sheet, paths: Sequence[Path], request: Request) -> ParsedTable | Plan:
    roles = assign_roles(first, request)
    if roles.text is not None:
        return column_plan(first, roles, paths, request)
    if len(paths) > 1:
        first = join([first, *(read_sheet(path, request, first) for path in paths[1:])])
        roles = assign_roles(first, request)
    return table_of(first, roles, request)
