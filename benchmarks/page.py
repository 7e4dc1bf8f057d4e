"""Measurements as the tables and the plot of docs/performance.md."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from benchmarks.measure import Figures

PAGE = Path(__file__).parent.parent / "docs" / "performance.md"


def markdown(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Return a table."""
    lines = [heading, ["---"] * len(heading), *rows]
    return "\n".join(f"| {' | '.join(map(str, cells))} |" for cells in lines)


def fill(page: Path, name: str, text: str) -> None:
    """Replace what stands between `<!-- name -->` and `<!-- /name -->` on a page."""
    marked = re.compile(f"(?<=<!-- {name} -->\n).*?(?=<!-- /{name} -->)", re.DOTALL)
    filled, count = marked.subn(lambda _: text + "\n", page.read_text(encoding="utf-8"))
    assert count == 1, f"{page} has no place for {name}"
    page.write_text(filled, encoding="utf-8")


def tables(results: list[Figures]) -> dict[str, str]:
    """Return the table of each section that has results."""
    start, end = ["Task", "Input", "1 rank", "2 ranks"], ["MiB", "Peer", "Its time", "Ratio"]
    headings = {
        "classes": [*start, *end, "Ours / peer's"],
        "tables": [*start, *end, "Ours / peer's"],
        "commands": [*start, "Speed-up on 2 ranks", *end],
        "jobs": [*start, *end, "Accuracy, ours / peer's"],
    }
    return {
        section: markdown(heading, rows)
        for section, heading in headings.items()
        if (rows := [_row(result) for result in results if result["section"] == section])
    }


def ratios(result: Figures) -> dict[str, float]:
    """Return how many times as fast as each peer hpcfs was, on the same cores."""
    ours = result["two" if result["section"] == "jobs" else "one"]
    key = _timed(result)
    return {name: peer[key] / ours[key] for name, peer in result.get("peers", {}).items()}


def plot(results: list[Figures], path: Path) -> None:
    """Draw each case's ratio to its fastest peer."""
    from matplotlib.figure import Figure

    raced = [result for result in results if result.get("peers")][::-1]
    worst = [min(ratios(result).values()) for result in raced]
    colours = {"classes": "#0072b2", "tables": "#cc79a7", "commands": "#009e73", "jobs": "#d55e00"}
    figure = Figure(figsize=(8, 1 + 0.19 * len(raced)), layout="constrained")
    axes = figure.subplots()
    for section, colour in colours.items():
        places = [place for place, result in enumerate(raced) if result["section"] == section]
        widths = [worst[place] - 1 for place in places]
        bars = axes.barh(places, widths, left=1, color=colour, label=section)
        axes.bar_label(bars, [_times(worst[place]) for place in places], padding=2, fontsize=7)
    axes.set_yticks(range(len(raced)), [f"{r['task']} · {r['input']}" for r in raced], fontsize=7)
    axes.set(xscale="log", xlabel="times as fast as the fastest peer", ymargin=0.005, xmargin=0.1)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.axvline(2, color="grey", linewidth=0.8, linestyle=":")
    axes.legend(loc="lower right", frameon=False)
    figure.savefig(path, dpi=110)


def _row(result: Figures) -> list[str]:
    one, two, peers, key = result["one"], result.get("two"), result.get("peers", {}), _timed(result)
    cells = [result["task"], result["input"], _time(one[key]), _time(two[key]) if two else ""]
    if result["section"] == "commands":
        cells.append(f"{one['seconds']['compute'] / two['seconds']['compute']:.2f}" if two else "")
    cells += [
        f"{one['peak_mib']:,.0f}" if "peak_mib" in one else "",
        "<br>".join(peers),
        "<br>".join(_time(peer[key]) for peer in peers.values()),
        "<br>".join(_times(ratio) for ratio in ratios(result).values()),
    ]
    if result["section"] != "commands":
        qualities = (peer["quality"] for peer in peers.values() if peer["quality"])
        cells.append("<br>".join(f"{one['quality']} / {quality}" for quality in qualities))
    return cells


def _timed(result: Figures) -> str:
    return "seconds" if result["section"] in ("classes", "tables") else "wall"


def _time(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.1 else f"{seconds * 1000:.2g} ms"


def _times(ratio: float) -> str:
    return f"{ratio:.1f}×" if ratio < 10 else f"{ratio:,.0f}×"
