"""Lengths of time, written as for Slurm."""

import math
import re

from hpcfs.errors import InputError

_DURATION = re.compile(r"(?:(\d{1,6})-)?(\d{1,9}(?::\d{1,9}){0,2})")


def limit_seconds(limit: str | None) -> float:
    """Return the seconds in M, M:S, H:M:S, D-H, D-H:M or D-H:M:S. Zero means no limit."""
    if limit is None or limit.upper() in ("UNLIMITED", "INFINITE"):
        return math.inf
    if not (match := _DURATION.fullmatch(limit)):
        raise InputError(f"--time-limit cannot be {limit!r}: give MINUTES, H:MM:SS or DAYS-H:MM:SS")
    days, parts = match[1], match[2].split(":")
    units = (3600, 60, 1) if days or len(parts) == 3 else (60, 1)
    seconds = sum(int(part) * unit for part, unit in zip(parts, units, strict=False))
    return 86400 * int(days or 0) + seconds or math.inf
