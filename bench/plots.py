"""Draws what series.py has measured."""

import json
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, StrMethodFormatter

Json = dict[str, Any]

COLORS = {
    "hotplan": "#0072b2",
    "hotplan, prepared": "#009e73",
    "PyTorch": "#d55e00",
    "PyTorch, cuDNN": "#d55e00",
    "PyTorch, flash": "#e6b400",
}


def draw_latency(axes: Axes, panel: Json) -> None:
    for name, values in panel["lines"].items():
        label = f"{name}: {sum(values) / 1e3:,.1f} ms in all"
        axes.plot(panel["x"], values, ".", color=COLORS[name], label=label)
    axes.set_yscale("log")
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.17), frameon=False)


def draw_throughput(axes: Axes, panel: Json) -> None:
    for name, values in panel["lines"].items():
        axes.plot(
            panel["x"], values, "o-", color=COLORS[name], label=name, markersize=4
        )
    axes.set_xscale("log")
    ticks = panel["x"][:: 2 if len(panel["x"]) > 8 else 1]
    axes.set_xticks(ticks, [str(size) for size in ticks])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_ylim(bottom=0)
    axes.legend(frameon=False)


def draw(measured: Path) -> list[Path]:
    """Returns the pictures, which it puts beside the JSON file."""
    series = json.loads(measured.read_text())
    pictures = []
    for kind, draw_panel, height in [
        ("latency", draw_latency, 4.2),
        ("throughput", draw_throughput, 6.5),
    ]:
        panels = series[kind]
        figure = Figure(figsize=(10, height), layout="constrained")
        figure.suptitle(series["title"])
        for axes, panel in zip(
            figure.subplots(len(panels) // 2, 2).flat, panels, strict=True
        ):
            axes.set(
                title=panel["title"], xlabel=panel["x_label"], ylabel=panel["y_label"]
            )
            axes.grid(alpha=0.3)
            draw_panel(axes, panel)
        pictures.append(measured.with_name(f"{kind}-{measured.stem}.png"))
        figure.savefig(pictures[-1], dpi=100)
    return pictures
