"""Makes Python envs from a source and its env.* options."""

import ast
import functools
import importlib.util
import inspect
import re
from collections.abc import Callable
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator
from gymnasium.vector import VectorEnv

from rollick._envs.atari import AtariGame, takes_preprocessing
from rollick._envs.env_arguments import ADAPTER_OPTIONS
from rollick._envs.user_code import check_call, import_user_module, is_env
from rollick._errors import InputError, suggest

# The well-known packages that register ids when they are imported, each with a pattern for its ids.
PACKAGES = {
    "ale_py": r"ALE/|\w+(NoFrameskip|Deterministic)-v",
    "minigrid": r"MiniGrid-|BabyAI-",
    "miniworld": r"MiniWorld-",
    "gymnasium_robotics": r"Fetch|Hand(Reach|Manipulate)|AdroitHand|(Point|Ant)Maze|FrankaKitchen",
    "highway_env": r"(highway|merge|roundabout|parking|intersection|racetrack)-",
    "panda_gym": r"Panda",
    "shimmy": r"dm_control/",
    "flappy_bird_gymnasium": r"FlappyBird-",
}


def import_package_of(name: str, label: str) -> None:
    for package, pattern in PACKAGES.items():
        if name in gymnasium.registry or not re.match(pattern, name):
            continue
        if importlib.util.find_spec(package) is None:
            raise InputError(f"{label} needs another package: run 'pip install {package.replace('_', '-')}'")
        importlib.import_module(package)


def look_up(text: str, label: str) -> tuple[Any, EnvSpec | None]:
    """The constructor for "ID", "module:ID" or "module:Name", and its spec if it is registered."""
    module_name, _, name = text.rpartition(":")
    module = import_user_module(module_name, label) if module_name else None
    if name not in gymnasium.registry and callable(getattr(module, name, None)):
        return getattr(module, name), None
    import_package_of(name, label)
    try:
        spec = gymnasium.spec(name)
        entry = spec.entry_point or spec.vector_entry_point
        return load_env_creator(entry) if isinstance(entry, str) else entry, spec
    except gymnasium.error.Error as error:
        also = f"; nor has {module_name} a class or function of that name" if module else ""
        raise InputError(f"{label}: {str(error).rstrip('.')}{also}") from None


def parameters_of(function: Any) -> set[str] | None:
    """The keywords that `function` takes, or None if it takes any."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return None
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        return None
    return {parameter.name for parameter in parameters}


class WrapperSpec:
    """One item of env.wrappers: `Name`, `Name(1, scale=2)` or `module:Name(...)`, with literal arguments."""

    def __init__(self, text: str) -> None:
        self.label = f"env.wrappers has {text!r}"
        head, bracket, rest = text.partition("(")
        module, _, self.name = head.strip().rpartition(":" if ":" in head else ".")
        try:
            call = ast.parse(f"wrap({rest if bracket else ')'}", mode="eval").body
            if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name):
                raise ValueError(text)
            self.arguments = [ast.literal_eval(argument) for argument in call.args]
            self.keywords = {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in call.keywords}
        except (SyntaxError, ValueError):
            raise InputError(f"{self.label}; expected Name or module:Name, with plain values as arguments") from None
        self.wrapper = self.find(import_user_module(module, self.label)) if module else None

    def find(self, module: Any) -> Any:
        if not callable(getattr(module, self.name, None)):
            names = getattr(module, "__all__", None) or [name for name in vars(module) if not name.startswith("_")]
            raise InputError(f"{self.label}, which is not in {module.__name__}; {suggest(self.name, names)}")
        return getattr(module, self.name)

    def __call__(self, env: Any) -> Any:
        wrapper = self.wrapper or self.find(
            gymnasium.wrappers.vector if isinstance(env, VectorEnv) else gymnasium.wrappers
        )
        check_call(wrapper, self.label, env, *self.arguments, **self.keywords)
        return wrapper(env, *self.arguments, **self.keywords)


class EnvFactory:
    """Workers receive a copy, so the factory holds no env unless the user passed an env object."""

    def __init__(self, name: str, given: Any, options: dict[str, Any], cores: int) -> None:
        self.name = name
        self.atari: AtariGame | None = None
        self.is_object = is_env(given)
        self.keywords: dict[str, Any] = options.get("kwargs", {})
        self.wrappers = [WrapperSpec(text) for text in options.get("wrappers", [])]
        self.max_steps: int | None = options.get("max_steps")
        self.constructor: Any = given
        self.make_unwrapped: Callable[..., Any] = given
        if self.is_object:
            self.constructor = self.make_unwrapped = lambda: given
        elif given is None or isinstance(given, str):
            spec = self.use_id(given or name.removeprefix("gym:"))
            if spec is not None and takes_preprocessing(spec, options):
                self.atari = AtariGame(spec, options, cores)
                self.constructor, self.max_steps = self.atari.constructor, None
        known = parameters_of(self.constructor)
        for key in self.keywords:
            if known is not None and key not in known:
                advice = suggest(f"env.{key}", (f"env.{option}" for option in (*known, *ADAPTER_OPTIONS)))
                raise InputError(f"{self.name} takes no argument {key!r}; {advice}")
        if self.make_unwrapped is self.constructor:
            check_call(self.constructor, self.name, **self.keywords)

    def use_id(self, text: str) -> EnvSpec | None:
        self.constructor, spec = look_up(text, self.name)
        limit = None if self.max_steps is None else self.max_steps or -1
        if spec is None:
            self.make_unwrapped = self.constructor
        elif spec.entry_point is None:
            self.make_unwrapped = functools.partial(gymnasium.make_vec, spec)
        else:
            self.make_unwrapped = functools.partial(
                gymnasium.make, spec, max_episode_steps=limit, disable_env_checker=True
            )
        return spec

    def takes_render_mode(self) -> bool:
        known = parameters_of(self.constructor)
        return known is None or "render_mode" in known or self.atari is not None

    def make(self, render_mode: str | None = None, count: int = 1) -> Any:
        """Only an Atari game's vector env takes its `count` from here."""
        if self.atari is not None:
            return self.atari.make(count, render_mode)
        try:
            env = self.make_unwrapped(**self.keywords | ({"render_mode": render_mode} if render_mode else {}))
        except gymnasium.error.DependencyNotInstalled as error:
            raise InputError(f"{self.name}: {error}") from None
        for wrap in self.wrappers:
            env = wrap(env)
        return env

    def release(self, env: Any) -> None:
        """Closes an env, unless it is the user's own object."""
        if not self.is_object:
            env.close()
