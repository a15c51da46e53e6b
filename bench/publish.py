"""Writes the figures of bench/results.json into the docs: the chart, and each block between two marks in a page."""

import json
import re
import statistics
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

ROOT = Path(__file__).parents[1]
RESULTS: dict[str, Any] = json.loads(Path(__file__).with_name("results.json").read_text())
CHART = ROOT / "docs/pictures/speeds.svg"


@dataclass(frozen=True)
class Measurement:
    """One contender's figure, for each seed."""

    name: str
    values: list[float]

    @property
    def median(self) -> float:
        return statistics.median(self.values)

    def __str__(self) -> str:
        return f"{short(self.median)} ({short(min(self.values))} to {short(max(self.values))})"


@dataclass(frozen=True)
class Case:
    """One task of a workload. The first of `ours` is in fp32, and is held against the fastest peer."""

    name: str
    ours: list[Measurement]
    peers: list[Measurement]
    unit: str

    def speed_over(self, peer: Measurement) -> float:
        ratio = self.ours[0].median / peer.median
        return ratio if self.unit.endswith("/s") else 1 / ratio

    def only(self, words: str) -> "Case":
        """With the contenders whose names have these words."""
        ours, peers = ([each for each in side if words in each.name] for side in (self.ours, self.peers))
        return Case("", ours, peers, self.unit)

    @property
    def fastest_peer(self) -> Measurement:
        return min(self.peers, key=self.speed_over)


def short(value: float) -> str:
    """With three digits."""
    value = float(f"{value:.3g}")
    scale, suffix = (1e6, "M") if value >= 1e6 else (1e3, "k") if value >= 1e3 else (1, "")
    return f"{value / scale:g}{suffix}"


def tables_of(workload: str) -> dict[str, dict[str, list[dict[str, float]]]]:
    return dict(RESULTS[workload]["runs"])


def by_rows(workload: str, unit: str, figure: str = "rate", ours: str = "rollick", only: str = "") -> list[Case]:
    """A case for each table, whose rows are the contenders. A contender that did not run is left out."""
    cases = []
    for heading, rows in tables_of(workload).items():
        measured = [
            Measurement(name, [run[figure] for run in runs])
            for name, runs in rows.items()
            if runs and figure in runs[0]
        ]
        own = [each for each in measured if re.match(ours, each.name)]
        if own and only in heading:
            name = heading if len(tables_of(workload)) > 1 else ""
            cases.append(Case(name, own, [each for each in measured if each not in own], unit))
    return cases


def by_columns(workload: str, unit: str, ours: str, peers: dict[str, str]) -> list[Case]:
    """A case for each row of the first table, whose figures are the contenders'."""
    rows = next(iter(tables_of(workload).values()))
    return [
        Case(
            name,
            [Measurement("rollick", [run[ours] for run in runs])],
            [Measurement(peer, [run[figure] for run in runs]) for peer, figure in peers.items()],
            unit,
        )
        for name, runs in rows.items()
    ]


def headlines() -> Iterator[tuple[str, str, list[Case]]]:
    """Each comparison with other libraries: what it is, its workload and its cases."""
    for work, workload, unit, figure in (
        ("PPO, 64-wide networks", "ppo-wide", "steps/s", "rate"),
        ("PPO, 256-wide networks", "ppo-256", "steps/s", "rate"),
        ("PPO, RLtools' benchmark", "ppo-pendulum", "s", "time"),
        ("PPO on Pong's pixels", "ppo-pixels", "steps/s", "rate"),
        ("PPO on Gymnasium envs, env included", "gym-training", "s", "time"),
        ("SAC, RLtools' benchmark", "sac-pendulum", "steps/s", "rate"),
        ("SAC, 256-wide networks", "sac-wide", "steps/s", "rate"),
        ("DQN, 256-wide networks", "dqn-lander", "steps/s", "rate"),
    ):
        yield work, workload, by_rows(workload, unit, figure)
    (grid,) = by_rows("q-grid", "steps/s")
    agents = [grid.only(count) for count in ("1 agent", "512 agents")]
    yield "Q-learning, 1 and 512 agents", "q-grid", agents
    torch = {"PyTorch": "theirs", "compiled PyTorch": "compiled"}
    yield "One training step, 10 networks", "training-step", by_columns("training-step", "ms", "ours", torch)
    search = "search-connect-four"
    yield "Tree search with a network", search, by_rows(search, "simulations/s", only="network")
    yield "Tree search with rollouts, game included", search, by_rows(search, "simulations/s", only="rollouts")
    onnx = {"ONNX Runtime": "onnx fp32"}
    yield "One decision, 3 networks", "latency", by_columns("latency", "µs", "rollick fp32", onnx)
    yield "Stepping 4,096 CartPoles", "vector-env", by_rows("vector-env", "steps/s")
    yield "Collecting Rocket League steps", "rocket-league-collection", by_rows("rocket-league-collection", "steps/s")


def speeds(cases: list[Case]) -> list[float]:
    return sorted(case.speed_over(case.fastest_peer) for case in cases)


def speed_text(cases: list[Case]) -> str:
    return " to ".join(dict.fromkeys(f"{speed:.1f}x" for speed in (speeds(cases)[0], speeds(cases)[-1])))


def peer_text(cases: list[Case]) -> str:
    names = dict.fromkeys(re.sub(r", \d.*", "", case.fastest_peer.name) for case in cases)
    return " or ".join(names)


def ratio_table(workloads: tuple[str, ...] = ()) -> str:
    lines = ["| Work, on one core | The fastest peer | rollick's speed over it |", "|---|---|---:|"]
    for work, workload, cases in headlines():
        if not workloads or workload in workloads:
            lines.append(f"| {work} | {peer_text(cases)} | {speed_text(cases)} |")
    return "\n".join(lines)


def listed(measurements: list[Measurement]) -> str:
    labelled = ((re.sub(r"^rollick(, |$)", "", each.name), each) for each in measurements)
    return "; ".join(f"{label}: {each}" if label else str(each) for label, each in labelled)


def workload_cases() -> dict[str, list[Case]]:
    cases: dict[str, list[Case]] = {}
    for _, workload, own in headlines():
        cases.setdefault(workload, []).extend(own)
    return cases | {
        "cartpole-solve": by_rows("cartpole-solve", "s", "time"),
        "torch-backend": by_rows("torch-backend", "steps/s", ours="cpu"),
        "ranks": by_rows("ranks", "steps/s", ours="2 ranks"),
        "proof-steps": by_rows("proof-steps", "steps/s"),
    }


def workload_table() -> str:
    lines = ["| Workload | Unit | rollick | Beside it |", "|---|---|---|---|"]
    for workload, cases in workload_cases().items():
        for case in cases:
            name = f"`{workload}`" + (f", {case.name}" if case.name else "")
            lines.append(f"| {name} | {case.unit} | {listed(case.ours)} | {listed(case.peers)} |")
    return "\n".join(lines)


def about(workload: str) -> str:
    return " ".join(RESULTS[workload]["about"].split())


def definitions() -> str:
    lines = (f"- `{workload}`: {about(workload)}" for workload in workload_cases())
    return "\n".join(textwrap.fill(line, 160, subsequent_indent="  ", break_on_hyphens=False) for line in lines)


def machine() -> str:
    """All entries must be from one processor. The first gives the rest of the description."""
    descriptions = [entry["machine"] for entry in RESULTS.values()]
    if len({text.partition("\n")[0] for text in descriptions}) > 1:
        raise SystemExit("bench/results.json has several machines; record all its workloads on one")
    return str(descriptions[0])


def block(name: str) -> str:
    writers: dict[str, Callable[[], str]] = {
        "ratios": ratio_table,
        "workloads": workload_table,
        "definitions": definitions,
        "machine": machine,
    }
    if name == "headlines":
        return ratio_table(("ppo-wide", "ppo-pendulum", "gym-training", "sac-wide", "training-step", "latency"))
    if name in writers:
        return writers[name]()
    introduction = textwrap.fill(f"`bench/run {name}`: {about(name)}", 160, break_on_hyphens=False)
    return f"{introduction}\n\n{RESULTS[name]['tables']}"


def pages() -> dict[Path, str]:
    marked = re.compile(r"(<!-- figures: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)
    return {
        path: marked.sub(lambda found: f"{found[1]}\n{block(found[2])}\n\n{found[3]}", path.read_text())
        for path in (ROOT / "README.md", ROOT / "docs/performance.md")
    }


def draw_chart(path: Path) -> None:
    """A bar goes from 1x to the lowest speed of its cases, and a lighter part on to the highest."""
    rows = [(f"{work}  ({peer_text(cases)})", cases) for work, _, cases in headlines()][::-1]
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "rollick", "font.size": 9}):
        figure = Figure((8.6, 0.24 * len(rows) + 0.7), layout="constrained")
        axes = figure.subplots()
        for place, (_, cases) in enumerate(rows):
            least, most = speeds(cases)[0], speeds(cases)[-1]
            axes.barh(place, most - 1, left=1, height=0.62, color="#a9cbef")
            axes.barh(place, least - 1, left=1, height=0.62, color="#2f7ed8" if least >= 1 else "#e8710a")
            axes.annotate(speed_text(cases), (max(most, 1), place), (4, 0), textcoords="offset points", va="center")
        axes.set_xscale("log")
        axes.set_xticks([0.5, 1, 2, 5, 10, 20, 50], ["0.5x", "1x", "2x", "5x", "10x", "20x", "50x"])
        axes.minorticks_off()
        axes.set_xlim(0.45, 3.5 * max(speeds(cases)[-1] for _, cases in rows))
        axes.set_yticks(range(len(rows)), [label for label, _ in rows])
        axes.tick_params(axis="y", length=0)
        axes.set_ylim(-0.6, len(rows) - 0.4)
        axes.axvline(1, color="#444444", linewidth=0.8)
        axes.spines[["top", "right", "left"]].set_visible(False)
        axes.set_xlabel("Speed over the fastest peer, on one core in fp32")
        figure.savefig(path, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text)
    draw_chart(CHART)
