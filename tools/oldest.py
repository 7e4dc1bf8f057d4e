"""Print the lower bounds of pyproject.toml as exact versions, for `pip install --constraint`."""

import re
import tomllib
from pathlib import Path

PROJECT = Path(__file__).parent.parent / "pyproject.toml"


def pin(requirement: str) -> str:
    """Turn `name>=1.2` into `name==1.2`."""
    if not re.fullmatch(r"[\w.-]+>=[\d.]+", requirement):
        raise SystemExit(f"{PROJECT.name}: write {requirement!r} as NAME>=VERSION")
    return requirement.replace(">=", "==")


if __name__ == "__main__":
    requirements = tomllib.loads(PROJECT.read_text(encoding="utf-8"))["project"]["dependencies"]
    print(*map(pin, requirements), sep="\n")
