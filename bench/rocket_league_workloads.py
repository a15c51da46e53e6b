"""Rocket League: collection beside RLGym, and the bot's latency. Both need scripts/build-rocket-league."""

import json
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from rollick_program import program
from tables import median, median_and_range, ratio, table
from trials import Figures, NotRunError, Trials, alternate, physical_cores, run_pinned

HERE = Path(__file__).parent
PEERS = {"PYTHONPATH": str(HERE.parent / "build/rocket-league")}
GAMES, STEPS = 32, 256
SAME_WORK = (
    "env.observation=default env.padding=3 env.start=kickoff env.no_touch_seconds=30 env.action_masks=false "
    "env.rewards.goal=1 env.rewards.touch=1 env.rewards.ball_to_goal=0 env.rewards.speed_to_ball=0 "
    "env.rewards.facing=0 network.hidden=[256,256,256] curriculum.stages=[] selfplay.share=0 "
    f"ppo.envs={GAMES} ppo.horizon={STEPS} ppo.epochs=1 --steps 1"
)


def require_module() -> None:
    if not Path(program()).with_name("librollick_rocket_league.so").exists():
        raise NotRunError("the rocket_league module is not built")


def seconds_in(zones: list[dict[str, Any]], name: str) -> float:
    return float(
        sum(zone["seconds"] if zone["name"] == name else seconds_in(zone.get("children", []), name) for zone in zones)
    )


def ours(seed: int) -> Figures:
    require_module()
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch) / "run"
        command = [
            program(),
            "train",
            "ppo",
            "rocket-league",
            *SAME_WORK.split(),
            "--seed",
            seed,
            "--out",
            out,
            "--json",
        ]
        steps = run_pinned(command)["steps"]
        zones = json.loads((out / "profile.json").read_text())["zones"]
    whole, physics, network = (seconds_in(zones, name) for name in ("collect", "physics", "act"))
    return {
        "rate": steps / whole,
        "physics": physics / whole,
        "network": network / whole,
        "rest": 1 - (physics + network) / whole,
    }


def rlgym(_seed: int) -> Figures:
    require_module()
    if find_spec("torch") is None:
        raise NotRunError("torch is not installed")
    return run_pinned([sys.executable, HERE / "rlgym_collection.py", GAMES, STEPS], variables=PEERS)


def rocket_league_collection(repeats: int) -> str:
    """32 games of 1v1 from kickoffs on one core, with RLGym's default observation, goal and touch rewards, and a shared
    3x256 network that takes all cars in one batch. A step is one car's. The network's share includes sampling."""
    rows = alternate({"RLGym with PyTorch": rlgym, "rollick": ours}, repeats)
    columns = {
        "Steps/s": median_and_range("rate", ",.0f"),
        "Speed over RLGym's": ratio("rate", rows["RLGym with PyTorch"]),
        "Physics": median("physics", ".1%"),
        "Network": median("network", ".1%"),
        "All else": median("rest", ".1%"),
    }
    return table("Collector", rows, columns)


def timed_bot(_seed: int) -> Figures:
    require_module()
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch) / "run"
        tiny = ["ppo.envs=8", "ppo.minibatch=64", "--steps", 1]
        run_pinned(
            [
                program(),
                "train",
                "ppo",
                "rocket-league",
                "--config",
                "rocket-league-full",
                *tiny,
                "--out",
                out,
                "--json",
            ]
        )
        return run_pinned([sys.executable, HERE / "bot_latency.py", program(), out], 2, PEERS)


def bot_latency(repeats: int) -> str:
    """Microseconds from a packet to its controls, for the packets in which the full preset's network runs. They come
    120 times a second, so the caches are cold. The round trip adds loopback, both wakings and Python's decoding."""
    columns = {
        "Median": median("median", ".0f"),
        "p99": median_and_range("p99", ".0f"),
        "Round trip, median": median("trip", ".0f"),
        "Round trip, p99": median_and_range("trip p99", ".0f"),
    }
    return table("Bot", alternate({"rollick": timed_bot}, repeats), columns)


def rocket_league_learning(_repeats: int) -> str:
    """The preset, trained once on all cores. It plays 400 games from random starts against each opponent."""
    released = HERE.parent / "tests/fixtures/rocket-league-v1.safetensors"
    try:
        require_module()
    except NotRunError as reason:
        return f"not run: {reason}"
    with tempfile.TemporaryDirectory() as out:
        trained = run_pinned(
            [program(), "train", "ppo", "rocket-league", "--out", out, "--json"], len(physical_cores())
        )

        def against(opponent: object) -> Trials:
            played = run_pinned([program(), "match", "rocket-league", out, opponent, "--games", 400, "--json"], 2)
            low, high = played["score_interval"]
            goals = {side: 400 * mean for side, mean in zip(("for", "against"), played["goals"], strict=True)}
            return Trials([{"steps": trained["steps"], "score": played["score"], "low": low, "high": high} | goals])

        rows = {"`random`": against("random"), "The released preset's policy": against(released)}
    columns = {
        "Steps trained": median("steps", ",.0f"),
        "Score": lambda trials: "{score:.1%} ({low:.1%} to {high:.1%})".format(**trials.runs[0]),
        "Goals": lambda trials: "{for:.0f} to {against:.0f}".format(**trials.runs[0]),
    }
    return table("Against", rows, columns)
