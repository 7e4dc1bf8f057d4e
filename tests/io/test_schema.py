from dataclasses import fields
from pkgutil import resolve_name

import pytest

from hpcfs.io.store.schema import RECORDS, entries

NOT_STORED = {
    "Features": {"path"},
    "KnnModel": {"indexed"},
    "Predictions": {"groups", "notes", "unchecked"},
}


@pytest.mark.parametrize("name", RECORDS)
def test_entries_and_fields_match(name):
    kind, listed = RECORDS[name]
    record, stored = resolve_name(f"hpcfs.{kind}"), set(entries(listed).values())
    declared = {field.name for field in fields(record)}
    assert declared - stored == NOT_STORED.get(name, set())
    assert all(isinstance(getattr(record, derived), property) for derived in stored - declared)
