"""Line plots laid out as coordinates, which `templates/plot.svg` draws."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple
from unicodedata import east_asian_width

import numpy as np
from numpy.typing import ArrayLike

from hpcfs.core.arrays import Floats

BLUE, ORANGE = "#0b62a4", "#d55e00"

_WIDTH, _HEIGHT = 500, 320
_LEFT, _TOP, _RIGHT, _BOTTOM = 56, 40, 474, 272
_LEGEND_ROW, _LEGEND_KEY, _LETTER = 20, 32, 6.5
_LONGEST_NAME = 56
_MOST_MARKERS = 40
_MOST_TICKS = 11


class Series(NamedTuple):
    """Some points. A "level" has no x and one y, and is drawn from side to side."""

    name: str
    x: ArrayLike
    y: ArrayLike
    colour: str = BLUE
    style: Literal["line", "points", "level"] = "line"
    spread: ArrayLike = 0.0
    """How far each point's error bar reaches, up and down."""
    notes: Sequence[str] = ()
    """What each point is, for its tooltip."""
    dashes: str = ""
    """The lengths of a line's dashes and gaps. A level is always dashed."""


class Tick(NamedTuple):
    at: float
    label: str


class Marker(NamedTuple):
    x: float
    y: float
    top: float
    bottom: float
    """The ends of the error bar."""
    tooltip: str


class Trace(NamedTuple):
    """A series in the plot's own coordinates."""

    series: Series
    points: str
    markers: list[Marker]
    legend: tuple[float, float]


@dataclass(frozen=True)
class Plot:
    title: str
    x_label: str
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    traces: list[Trace]
    height: int
    width: int = _WIDTH
    frame: tuple[int, int, int, int] = (_LEFT, _TOP, _RIGHT, _BOTTOM)


def plot(
    title: str,
    x_label: str,
    series: Sequence[Series],
    *,
    log_x: bool = False,
    percent: bool = False,
    whole_x: bool = True,
    whole_y: bool = False,
) -> Plot:
    """Lay out series, with a legend if there are several. A `whole` axis has no fractions."""
    xs = np.concatenate([_floats(one.x) for one in series])
    bars = [_floats(one.y) + side * _floats(one.spread) for one in series for side in (-1, 1)]
    ends = np.concatenate(bars)
    y_values = _round_steps(ends.clip(0, 1) if percent else ends, least_step=whole_y)
    x_values = _decades(xs) if log_x else _round_steps(np.append(xs, 0), least_step=whole_x)
    across = _scale(x_values, _LEFT, _RIGHT, np.log if log_x else _floats)
    down = _scale(y_values, _BOTTOM, _TOP, _floats)

    def format_y(y: float) -> str:
        return f"{100 * y:.4g}%" if percent else f"{y:,.6g}"

    series = [one._replace(name=_shortened(one.name)) for one in series]
    legend = _legend([one.name for one in series])
    return Plot(
        title,
        x_label,
        [Tick(at, f"{x:,.12g}") for at, x in zip(across(x_values), x_values, strict=True)],
        [Tick(at, format_y(y)) for at, y in zip(down(y_values), y_values, strict=True)],
        [_trace(one, at, across, down, format_y) for one, at in zip(series, legend, strict=True)],
        legend[-1][1] + _LEGEND_ROW - 4 if len(series) > 1 else _HEIGHT,
    )


def _shortened(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"…{name[1 - _LONGEST_NAME :]}"


def _legend(names: list[str]) -> list[tuple[int, int]]:
    """Place names in as many columns as the longest leaves room for."""
    letters = max(sum(1 + (east_asian_width(letter) in "WF") for letter in name) for name in names)
    columns = max(int((_WIDTH - _LEFT) // (_LEGEND_KEY + _LETTER * letters)), 1)
    places = (divmod(place, columns) for place in range(len(names)))
    step = (_WIDTH - _LEFT) // columns
    return [(_LEFT + column * step, _HEIGHT + row * _LEGEND_ROW + 4) for row, column in places]


def _trace(
    series: Series,
    legend: tuple[int, int],
    across: Callable[[ArrayLike], list[float]],
    down: Callable[[ArrayLike], list[float]],
    format_y: Callable[[float], str],
) -> Trace:
    x, y = _floats(series.x), _floats(series.y)
    if series.style == "level":
        return Trace(series, f"{_LEFT},{down(y)[0]} {_RIGHT},{down(y)[0]}", [], legend)
    points = list(zip(across(x), down(y), strict=True))
    markers = []
    if len(points) <= _MOST_MARKERS:
        tops, bottoms = down(y + _floats(series.spread)), down(y - _floats(series.spread))
        for at, point in enumerate(points):
            tooltip = f"{series.notes[at] if series.notes else series.name}, {x[at]:,.6g}: "
            markers.append(Marker(*point, tops[at], bottoms[at], tooltip + format_y(y[at])))
    line = " ".join(f"{x},{y}" for x, y in points) if series.style == "line" else ""
    return Trace(series, line, markers, legend)


def _floats(values: ArrayLike) -> Floats:
    return np.asarray(values, float)


def _scale(
    ticks: Floats, start: int, end: int, warp: Callable[[ArrayLike], Floats]
) -> Callable[[ArrayLike], list[float]]:
    """Return what places values between two coordinates, which the outer ticks fall on."""
    span = warp(ticks[[0, -1]])
    return lambda values: np.interp(warp(values), span, [start, end]).round(1).tolist()


def _round_steps(values: Floats, least_step: float = 0.0) -> Floats:
    """Return evenly spaced round numbers that enclose some values."""
    low, high = values.min(), values.max()
    if high - low <= 1e-3 * abs(high):
        low, high = min(low, 0), max(high, 0) if high else 1
    rough = max((high - low) / 6, least_step)
    decade = 10.0 ** math.floor(math.log10(rough))
    step = next(decade * times for times in (1, 2, 5, 10) if decade * times >= rough)
    return np.arange(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1) * step


def _decades(counts: Floats) -> Floats:
    """Return numbers like 1, 2, 5 and 10 that enclose some counts."""
    for leading in ((1, 2, 5), (1,)):
        rungs = np.outer(10.0 ** np.arange(12), leading).ravel()
        first = np.searchsorted(rungs, max(counts.min(), 1), "right") - 1
        ticks = rungs[first : max(np.searchsorted(rungs, counts.max()), first + 1) + 1]
        if len(ticks) <= _MOST_TICKS:
            break
    return ticks
