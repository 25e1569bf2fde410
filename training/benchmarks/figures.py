"""How the benchmarks show what they measured."""

import statistics
from pathlib import Path

from matplotlib.figure import Figure


def spread(values: list[float], digits: int) -> str:
    return f"{statistics.median(values):.{digits}f} ({min(values):.{digits}f} to {max(values):.{digits}f})"


def plot_curves(curves: dict[str, list[list[float]]], path: Path) -> None:
    """Draw each system's [minutes, BLEU] points, with its last score beside them."""
    figure = Figure(figsize=(6.4, 4), layout="constrained")
    axes = figure.subplots()
    for (name, points), marker in zip(curves.items(), "osD^v", strict=False):
        (line,) = axes.plot(*zip(*points, strict=True), marker=marker, label=name)
        minutes, bleu = points[-1]
        beside = {"xytext": (7, 0), "textcoords": "offset points", "va": "center"}
        axes.annotate(f"{bleu:.1f}", (minutes, bleu), color=line.get_color(), **beside)
    longest = max(points[-1][0] for points in curves.values())
    axes.set(xlim=(0, 1.1 * longest), ylim=(0, None), xlabel="Minutes of training", ylabel="Cased sacreBLEU")
    axes.set_title("Multi30k English to German, test_2016")
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=len(curves), frameon=False, fontsize="small")
    figure.savefig(path, dpi=110)
