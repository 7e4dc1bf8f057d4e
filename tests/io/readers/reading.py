"""What the tests of the readers share."""

import csv
import io
from pathlib import Path

import numpy as np
import pytest
import xlsxwriter

from hpcfs.cli.flags import in_flags
from hpcfs.core.errors import InputError
from hpcfs.data.options import Reading
from hpcfs.io.readers import open_source
from hpcfs.parallel.world import World
from hpcfs.text.documents import DocumentStream

HEADER = ["id", "age", "dose", "city", "class"]
CITIES = ["Zürich", "São Paulo", "NA"]
ROWS = [
    [f"p{n}", 20 + n, None if n == 4 else 0.25 * n - 1, CITIES[n % 3], ["ill", "well"][n % 2]]
    for n in range(24)
]


def write(name, content, encoding="utf-8"):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
    return path


def as_csv(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return out.getvalue()


def as_xlsx(**sheets):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"strings_to_formulas": False}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return out.getvalue()


def read(*paths, like=None, world=None, **options):
    """Return a dataset, or all ranks' documents as (id, label, text) in the source's order."""
    world = world or World()
    source = open_source(list(map(Path, paths)), Reading(**options), world, like)
    if not isinstance(source, DocumentStream):
        return source
    blocks = [
        (place, list(zip(ids, block.labels.tolist(), block.texts, strict=True)))
        for place, block in source.blocks
        for ids in [[None] * len(block.labels) if block.ids is None else block.ids.tolist()]
    ]
    ordered = sorted(block for part in world.allgather(blocks) for block in part)
    return [document for _, documents in ordered for document in documents]


def refusal(*paths, **options):
    with pytest.raises(InputError) as caught:
        read(*paths, **options)
    assert "\n" not in str(caught.value)
    return in_flags(str(caught.value))


def cells(table):
    """Return a table's rows as plain values, each followed by its label."""
    categories = table.preparation.categories
    labels = [*table.classes.names.tolist(), None]
    return [
        [
            None if np.isnan(x) else categories[j][int(x)] if j in categories else x
            for j, x in enumerate(row)
        ]
        + [labels[y]]
        for row, y in zip(table.X.tolist(), table.classes.y, strict=True)
    ]


def names(table):
    return table.preparation.names.tolist()
