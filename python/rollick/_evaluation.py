"""Evaluating and comparing policies and baselines."""

import inspect
import math
import signal
import tempfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rollick import _native
from rollick._arguments import EnvLike, resolve_env, settings_for
from rollick._checks import PathLike, as_text, count, optional_path
from rollick._data import Expert
from rollick._envs.env_arguments import giving
from rollick._envs.scenarios import Scenarios, playing
from rollick._errors import Error, InputError
from rollick._layout import FlatSpaces, Floats
from rollick._notebook import in_notebook, show_video
from rollick._policy import Policy, as_policy
from rollick._step_table import StepTable

Player = Policy | PathLike | Callable[..., Any]


@dataclass(frozen=True)
class Evaluation:
    """The returns of whole episodes. With several agents, an episode's return is the mean over its agents."""

    episodes: int
    mean_return: float
    std_return: float
    min_return: float
    max_return: float
    mean_length: float
    cut_short: int  # Episodes that had not ended at eval.max_steps.
    role_returns: dict[str, float] = field(default_factory=dict, hash=False)  # Where agents have different roles.
    # These three have an entry for each episode. A native env's infos are empty.
    returns: NDArray[np.float64] = field(default_factory=lambda: np.empty(0), compare=False, repr=False)
    lengths: NDArray[np.float64] = field(default_factory=lambda: np.empty(0), compare=False, repr=False)
    infos: list[dict[Any, Any]] = field(default_factory=list, compare=False, repr=False)


@dataclass(frozen=True)
class Comparison:
    """Two players on the same episodes."""

    difference: float  # The first's mean return, less the second's.
    interval: tuple[float, float]  # The 95% interval of that, from the pairs of episodes.
    first: Evaluation = field(repr=False)
    second: Evaluation = field(repr=False)


class Baseline:
    """A user's function as a player. The engine calls `meet` once, and then `act`."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.expert = Expert(function)

    def meet(self, flat: FlatSpaces, layout: str, has_masks: bool) -> None:
        self.table = StepTable(flat, layout, has_masks)
        try:
            parameters = list(inspect.signature(self.expert.function).parameters.values())
        except (TypeError, ValueError):
            parameters = []
        self.takes_mask = has_masks and len(parameters) > 1 and parameters[1].name == "mask"

    def act(self, observation: Floats, mask: Floats, action: Floats) -> None:
        flags = [mask[self.table.layout.masks.places].astype(np.int8)] if self.takes_mask else []
        self.expert.act(self.table, observation, action, *flags)
        choices = self.table.layout.flat.choices
        chosen = np.cumsum([0, *choices])[:-1] + action[: len(choices)].astype(int)
        if len(mask) and not mask[chosen].all():
            raise InputError(
                f"the function chose {self.table.layout.actions.read(action)}, which the env's mask forbids; a second "
                "parameter named mask gets the flags"
            )


def listed(name: str, given: Any) -> list[Any]:
    items = list(given) if isinstance(given, Iterable) and not isinstance(given, str | bytes | Mapping) else []
    if given is not None and not items:
        raise InputError(f"{name} takes a list with an entry for each episode, but got {given!r:.60}")
    return items


def scenarios_of(episodes: Any, usual: int, seeds: Any, reset_options: Any) -> tuple[int, Scenarios]:
    """The number of episodes, and how each starts."""
    own_seeds = [count("each of seeds", seed, 2**63) for seed in listed("seeds", seeds)]
    options = [] if isinstance(reset_options, Mapping) else listed("reset_options", reset_options)
    if not all(each is None or isinstance(each, Mapping) for each in options):
        raise InputError(f"reset_options takes a dict, or a list of dicts, but got {reset_options!r:.60}")
    sizes = {"episodes": None if episodes is None else count("episodes", episodes)}
    sizes |= {"seeds": len(own_seeds) or None, "reset_options": len(options) or None}
    given = {name: size for name, size in sizes.items() if size is not None}
    if len(set(given.values())) > 1:
        raise InputError(f"these give different numbers of episodes: {', '.join(f'{n} {s}' for n, s in given.items())}")
    total = next(iter(given.values()), usual)
    return total, Scenarios(own_seeds, [reset_options] * total if isinstance(reset_options, Mapping) else options)


def player_of(given: Player) -> Policy | Baseline:
    return Baseline(given) if callable(given) else as_policy(given)


def play(
    player: Policy | Baseline,
    home: Policy | None,
    env: EnvLike,
    *,
    episodes: int | None = None,
    seed: int = 0,
    seeds: Any = None,
    reset_options: Any = None,
    stochastic: bool = False,
    threads: int = 0,
    device: str = "auto",
    render: bool = False,
    record: PathLike | None = None,
    env_kwargs: Mapping[str, Any] | None = None,
    options: Mapping[str, Any] | None = None,
) -> Evaluation:
    """`home` is the policy whose env and env options count where none are given."""
    if env is None and home is None:
        raise InputError("a function needs an env to be evaluated in")
    if env is None and home is not None:
        env = home._given_env
    name, source = (None, None) if env is None else resolve_env(env)
    played_in = name or (home._native.env if home else "")
    total, scenarios = scenarios_of(episodes, 3 if render or record else 100, seeds, reset_options)
    if scenarios.reset_options and not played_in.startswith(("gym:", "python:")):
        raise InputError(f"reset_options are for a Python env, which {played_in} is not; env_kwargs sets its options")
    request = {
        "stochastic": bool(stochastic),
        "device": as_text("device", str(device)),
        "render": bool(render),
        "record": as_text("record", str(optional_path("record", record))),
        "episodes": total,
        "seed": count("seed", seed, 2**63),
        "seeds": scenarios.seeds,
        "threads": count("threads", threads),
    }
    settings, arguments = settings_for(played_in, source, options, env_kwargs, {})
    with giving((home._given_arguments if home else {}) | arguments), playing(scenarios):
        acting = player._native if isinstance(player, Policy) else player
        result = _native.play(acting, home._native if home else None, name, source, settings, request)
    if isinstance(result, int):
        signal.raise_signal(result)
        raise Error("the evaluation was interrupted")
    infos = [scenarios.last_infos.get(episode, {}) for episode in range(total)]
    return Evaluation(*result[:-2], np.array(result[-2]), np.array(result[-1]), infos)


def evaluate(
    policy: Player,
    env: EnvLike = None,
    *,
    episodes: int | None = None,
    seed: int = 0,
    seeds: Iterable[int] | None = None,
    reset_options: Mapping[str, Any] | Iterable[Mapping[str, Any] | None] | None = None,
    stochastic: bool = False,
    threads: int = 0,
    device: str = "auto",
    render: bool = False,
    record: PathLike | None = None,
    env_kwargs: Mapping[str, Any] | None = None,
    options: Mapping[str, Any] | None = None,
) -> Evaluation:
    """Plays episodes from seeds that training never uses: 100 by default, or 3 to show or record.

    `policy` may be a function from an observation to an action; a second parameter named mask gets the env's mask.
    `env` is anything that `train` takes; by default, the one that the policy was trained on. `env_kwargs` and the
    env.* `options` modify it. `seeds` and `reset_options` fix the scenarios: episode i starts with
    `env.reset(seed=seeds[i], options=reset_options[i])`. `render` shows the episodes, in a notebook as a video, and
    `record` saves them as .gif, .mp4, .webm or .txt.
    """
    player = player_of(policy)
    home = player if isinstance(player, Policy) else None
    plan: dict[str, Any] = {
        "episodes": episodes,
        "seed": seed,
        "seeds": seeds,
        "reset_options": reset_options,
        "stochastic": stochastic,
        "threads": threads,
        "device": device,
        "env_kwargs": env_kwargs,
        "options": options,
    }
    if not (render and in_notebook()):
        return play(player, home, env, render=render, record=record, **plan)
    with tempfile.TemporaryDirectory() as folder:
        video = record or Path(folder, "episodes.mp4")
        result = play(player, home, env, record=video, **plan)
        show_video(Path(video))
    return result


def compare(
    first: Player,
    second: Player,
    env: EnvLike = None,
    *,
    episodes: int | None = None,
    seed: int = 0,
    seeds: Iterable[int] | None = None,
    reset_options: Mapping[str, Any] | Iterable[Mapping[str, Any] | None] | None = None,
    stochastic: bool = False,
    env_kwargs: Mapping[str, Any] | None = None,
    options: Mapping[str, Any] | None = None,
) -> Comparison:
    """Evaluates two policies or functions on the same episodes. The arguments are those of `evaluate`.

    Both play in the env, and with the env options, of the first that is a policy.
    """
    players = player_of(first), player_of(second)
    home = next((player for player in players if isinstance(player, Policy)), None)
    total, scenarios = scenarios_of(episodes, 100, seeds, reset_options)
    plan: dict[str, Any] = {
        "episodes": total,
        "seed": seed,
        "seeds": scenarios.seeds or None,
        "reset_options": scenarios.reset_options or None,
        "stochastic": stochastic,
        "env_kwargs": env_kwargs,
        "options": options,
    }
    one, other = (play(player, home, env, **plan) for player in players)
    difference = one.mean_return - other.mean_return
    half = _native.interval_of_mean((one.returns - other.returns).tolist())
    half = math.inf if half is None else half
    return Comparison(difference, (difference - half, difference + half), one, other)
