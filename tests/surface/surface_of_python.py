"""Finds the public items of the Python package. Each parameter is an item, so that a function may gain more."""

import dataclasses
import importlib
import inspect
import pkgutil

import gymnasium
from surface_of_program import FIXTURES

import rollick
import rollick.gym

# Stable-Baselines3's names for options, which `train` takes through **options.
KEYWORDS = {
    "total_timesteps": 1,
    "n_envs": 2,
    "n_steps": 8,
    "n_epochs": 1,
    "batch_size": 16,
    "gae_lambda": 0.9,
    "clip_range": 0.1,
    "clip_range_vf": 0.1,
    "ent_coef": 0.1,
    "vf_coef": 0.1,
    "max_grad_norm": 1,
    "net_arch": [4],
}


def is_ours(value):
    return getattr(value, "__module__", "").split(".")[0] == "rollick"


def parameters(name, function, *, skip=0, with_required=True):
    every = list(inspect.signature(function).parameters.values())[skip:]
    required = []
    for place, parameter in enumerate(every, 1):
        match parameter.kind:
            case parameter.VAR_POSITIONAL:
                yield f"python {name}(*)"
            case parameter.VAR_KEYWORD:
                yield f"python {name}(**)"
            case kind:
                default = "" if parameter.default is parameter.empty else f"={parameter.default!r}"
                where = "" if kind == parameter.KEYWORD_ONLY else f" {place}"
                yield f"python {name}({parameter.name}{default}) {kind.description}{where}"
                required += [] if default else [parameter.name]
    if with_required:
        yield f"python {name} requires {', '.join(required) or 'nothing'}"


def members(name, kind, instances):
    for base in kind.__mro__[1:-1]:
        if not is_ours(base) or base.__name__ in rollick.__all__:
            yield f"python {name} derives from {base.__name__}"
    if is_ours(kind.__init__):
        # rollick makes its own results, so a dataclass may gain a field with no default.
        yield from parameters(name, kind.__init__, skip=1, with_required=not dataclasses.is_dataclass(kind))
    attributes = list(vars(instances[kind])) if kind in instances else []
    if dataclasses.is_dataclass(kind):
        attributes += [field.name for field in dataclasses.fields(kind)]
    for base in filter(is_ours, kind.__mro__):
        attributes += vars(base)
    for attribute in attributes:
        if attribute.startswith("_"):
            continue
        member = inspect.getattr_static(kind, attribute, None)
        if inspect.isfunction(member):
            yield from parameters(f"{name}.{attribute}", member, skip=1)
        else:
            yield f"python {name}.{attribute} attribute"


def module_items(module, instances):
    yield f"python {module.__name__} module"
    for attribute in module.__all__:
        name, value = f"{module.__name__}.{attribute}", getattr(module, attribute)
        if inspect.isclass(value):
            yield f"python {name} class"
            yield from members(name, value, instances)
        elif inspect.isfunction(value):
            yield from parameters(name, value)
        elif inspect.ismodule(value):
            yield f"python {name} is imported with {module.__name__}"
        else:
            yield f"python {name} = {value!r}"
    for inner in pkgutil.iter_modules(getattr(module, "__path__", [])):
        if not inner.name.startswith("_"):
            yield from module_items(importlib.import_module(f"{module.__name__}.{inner.name}"), instances)


def sample_instances(folder):
    """One object of each class that may set attributes as it is made."""
    run = FIXTURES / "run-v1"
    runner = rollick.deploy.Runner(run)
    rollick.deploy.export(run, folder / "policy.onnx")
    objects = [
        rollick.load(run),
        runner,
        rollick.deploy.Batcher(runner),
        rollick.deploy.PolicyCache(1_000_000),
        rollick.deploy.OnnxRunner(folder / "policy.onnx", "cpu"),
        rollick.games.Game("tic-tac-toe"),
        rollick.graphs.Graph("demo"),
        rollick.gym.Env("cartpole"),
        rollick.gym.VectorEnv("cartpole", 1),
    ]
    return {type(each): each for each in objects}


def api(build):
    folder = build.native.folder
    yield from module_items(rollick, sample_instances(folder))
    if isinstance(rollick.__version__, str):
        yield "python rollick.__version__ attribute"
    yield from (f"gymnasium {name}" for name in gymnasium.registry if name.startswith("rollick/"))
    rollick.train("ppo", "cartpole", out=folder / "run", quiet=True, **KEYWORDS)  # It refuses an unknown keyword.
    yield from (f"keyword {name}" for name in KEYWORDS)
