"""What rollick shows in Jupyter: a run's progress, a policy's summary and a video."""

import base64
import html
import importlib
import math
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from rollick._layout import Layout, Node, format_path, walk
from rollick._policy_file import MOMENTS, PolicyFile

SECONDS_BETWEEN_UPDATES = 0.25
MOST_POINTS = 300
CURVES = {"rollout/ep_rew_mean": ("training return", "#2f7ed8"), "eval/mean_reward": ("evaluation", "#e8710a")}
CURVES_WITH_NO_ENV = {"eval/held_out_loss": ("held-out loss", "#2f7ed8")}
Points = list[tuple[float, float]]


def in_notebook() -> bool:
    return "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")


def display_html(markup: str, handle: Any = None) -> Any:
    """Shows it, in place of what the handle showed if there is one. Returns the handle."""
    display = importlib.import_module("IPython.display")
    if handle is None:
        return display.display({"text/html": markup}, raw=True, display_id=True)
    handle.update({"text/html": markup}, raw=True)
    return handle


def show_video(path: Path) -> None:
    kind, data = path.suffix.lower(), path.read_bytes()
    encoded = base64.b64encode(data).decode()
    if kind == ".txt":
        display_html(f"<pre>{html.escape(data.decode())}</pre>")
    elif kind == ".html":
        display_html(
            f'<iframe sandbox="allow-scripts" width="100%" height="600" srcdoc="{html.escape(data.decode())}"></iframe>'
        )
    elif kind == ".gif":
        display_html(f'<img src="data:image/gif;base64,{encoded}">')
    else:
        source = f"data:video/{kind[1:]};base64,{encoded}"
        display_html(f'<video controls autoplay loop muted style="max-width:100%" src="{source}"></video>')


def chart(curves: Mapping[tuple[str, str], Points]) -> str:
    """An SVG of curves against steps, each under its label and colour."""
    points = [point for curve in curves.values() for point in curve]
    if not points:
        return ""
    last = max(step for step, _ in points)
    low, high = min(value for _, value in points), max(value for _, value in points)
    left, width, top, height = 64, 480, 26, 150
    parts = [f'<path d="M{left} {top}v{height}h{width}" fill="none" stroke="currentColor" opacity="0.4"/>']
    for y, value in ((top + 8, high), (top + height, low)):
        parts.append(f'<text x="{left - 6}" y="{y}" text-anchor="end">{value:.4g}</text>')
    parts.append(f'<text x="{left + width}" y="{top + height + 16}" text-anchor="end">{last:,.0f} steps</text>')
    for index, ((label, colour), curve) in enumerate(curves.items()):
        shown = [curve[i] for i in np.unique(np.linspace(0, len(curve) - 1, MOST_POINTS).round().astype(int))]
        places = [(left + width * x / last, top + height * (high - y) / ((high - low) or 1)) for x, y in shown]
        line = " ".join(f"{x:.1f},{y:.1f}" for x, y in places)
        parts.append(f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2"/>')
        parts.append(f'<circle cx="{places[-1][0]:.1f}" cy="{places[-1][1]:.1f}" r="3" fill="{colour}"/>')
        parts.append(f'<text x="{left + 130 * index}" y="14" fill="{colour}">{label}</text>')
    style = "display:block;width:560px;max-width:100%;font:12px sans-serif"
    start = f'<svg viewBox="0 0 560 200" role="img" aria-label="Learning curve" fill="currentColor" style="{style}">'
    return f"{start}{''.join(parts)}</svg>"


class LiveProgress:
    """A progress bar over the learning curve, which a run keeps up to date."""

    def __init__(self) -> None:
        self.points: dict[str, Points] = {name: [] for name in CURVES | CURVES_WITH_NO_ENV}
        self.handle: Any = None
        self.shown_at = -math.inf
        self.status, self.share = "", 0.0

    def add_row(self, row: Mapping[str, float]) -> None:
        for name, points in self.points.items():
            if math.isfinite(row.get(name, math.nan)):
                points.append((row["step"], row[name]))

    def update(self, status: str, seconds: float, seconds_left: float | None) -> None:
        self.status, self.share = status, 0 if seconds_left is None else seconds / (seconds + max(seconds_left, 0))
        if time.monotonic() > self.shown_at + SECONDS_BETWEEN_UPDATES:
            self.show()

    def finish(self, run: Path) -> None:
        done = " | ".join(part for part in self.status.split(" | ") if not part.endswith(" left"))
        self.status = f"{done} | {run}" if done else f"{run} has met its stopping rule"
        self.show()

    def show(self) -> None:
        wanted = CURVES if any(self.points[name] for name in CURVES) else CURVES_WITH_NO_ENV
        curves = {style: self.points[name] for name, style in wanted.items() if self.points[name]}
        bar = f'<progress value="{self.share:.3f}" style="width:560px;max-width:100%"></progress>'
        self.handle = display_html(f"<div>{bar}<div>{html.escape(self.status)}</div>{chart(curves)}</div>", self.handle)
        self.shown_at = time.monotonic()


def describe_space(node: Node) -> str:
    parts = (f"{format_path(path)} {leaf['space']}{tuple(leaf['shape']) or ''}".strip() for path, leaf in walk(node))
    return ", ".join(parts)


def summary_html(file: PolicyFile, layout: Layout, run: Path | None) -> str:
    description = file.description
    network = description["network"]
    acting = {network["outputs"]["policy"]}
    for index in reversed(range(len(network["layers"]))):
        acting.update(network["layers"][index]["inputs"] if index in acting else ())
    layers = [network["layers"][index] for index in sorted(acting)]
    words = [
        f"{layer['kind']} {layer['width']} {layer['activation']}".removesuffix(" none")
        if layer["kind"] != "identity"
        else layer["activation"]
        for layer in layers
        if layer["kind"] not in ("input", "slice")
    ]
    choices = f" of {', '.join(map(str, layout.flat.choices))} choices" if layout.flat.choices else ""
    rows = {
        "Trained": f"{description['steps']:,} steps",
        "Observation": describe_space(layout.observation.node) + (", normalised" if MOMENTS in file.arrays else ""),
        "Action": describe_space(layout.actions.node) + choices,
        "Layers": " → ".join(words),
        "Parameters": f"{sum(array.size for array in file.weights().values()):,}",
        "Role": description.get("role"),
        "Run": run,
    }
    cell = 'style="text-align:left"'
    lines = (
        f"<tr><th {cell}>{name}</th><td {cell}>{html.escape(str(text))}</td></tr>"
        for name, text in rows.items()
        if text
    )
    title = html.escape(f"{description['algorithm']} on {description['env']}")
    return f"<div><b>rollick.Policy: {title}</b><table>{''.join(lines)}</table></div>"
