"""Results that are kept on disk, so that a long benchmark can be run in parts."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any


def remembered(path: Path, compute: Callable[[], Any]) -> Any:
    """Return what a JSON file holds, having computed and written it if it was not there."""
    if not path.exists():
        text = json.dumps(compute())
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return json.loads(path.read_text())
