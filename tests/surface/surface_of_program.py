"""Finds the public items of the rollick program and its C interface, by running it. Each item is one line of text."""

import json
import os
import re
import shutil
import socket
import subprocess
import threading
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "tests/fixtures"

# `rollick list --json` leaves out these envs, and the last two are only the names of presets.
UNLISTED_ENVS = ["proof", "rocket-league", "gym:ID", "gym:Hopper-v5", "gym:LunarLander-v3"]
NAMED_CONFIGS = {"rocket-league-full": "ppo rocket-league"}

# The keys within these follow the machine, the command's own words or the code, and are not promised.
OPEN_OBJECTS = {"operations[].seconds", "gpus", "ranking[].settings", "counters"}
# The items of these lists have the keys of the object that holds the list.
RECURSIVE_LISTS = {"premises", "children"}

EVAL = "eval.every=1 eval.episodes=6"
PPO = "ppo.envs=4 ppo.horizon=32 ppo.minibatch=64 ppo.epochs=1 network.hidden=[8] --threads 1"
ALPHAZERO = "alphazero.games=8 alphazero.minibatch=32 search.simulations=2 eval.simulations=2 network.hidden=[8]"
MUZERO = "muzero.envs=8 muzero.horizon=16 muzero.minibatch=32 search.simulations=2 eval.simulations=2"
MUZERO += " muzero.latent_weight=1 muzero.observation_weight=1"
REPLAY = "network.hidden=[8] --steps 200 --threads 1"
OPPONENTS = 'eval.opponents=["random","greedy","mcts:2"]'

# In order, each with the name under which its keys are listed. A run's folder is the last part of that name.
RUNS = {
    "ppo": f"ppo cartpole {PPO} {EVAL} --steps 256",
    "ppo/continuous": f"ppo pendulum {PPO} {EVAL} env.max_steps=8 ppo.value_clip=1 --steps 256",
    "ppo/curriculum": f"ppo cartpole {PPO} curriculum.stages=[{{env.max_steps=5,window=4}},{{}}] --steps 256",
    "ppo/game": f"ppo tic-tac-toe {PPO} {EVAL} {OPPONENTS} selfplay.share=0.5 selfplay.every=50 --steps 400",
    "ppo/proof": f"ppo proof env.graph=demo {PPO} {EVAL} --steps 256",
    "ranker": f"ranker proof ranker.length=1 {EVAL} --steps 1",
    "ppo/gym": f"ppo gym:user_envs:Count-v0 {PPO} {EVAL} --steps 256",
    "alphazero": f"alphazero tic-tac-toe {ALPHAZERO} {EVAL} {OPPONENTS} --steps 384",
    "muzero": f"muzero frozen-lake {MUZERO} {EVAL} --steps 384",
    "muzero/board": f"muzero tic-tac-toe {MUZERO} {EVAL} {OPPONENTS} --steps 384",
    "q-learning": f"q-learning lake {EVAL} --steps 5000",
    "q-learning/agents": "q-learning lake q.agents=2 q.epsilons=[0.1,0.2] --steps 5000",
    "sac": f"sac pendulum sac.warmup=10 {EVAL} {REPLAY}",
    "td3": f"td3 pendulum td3.warmup=10 {EVAL} {REPLAY}",
    "dqn": f"dqn cartpole dqn.warmup=10 {EVAL} {REPLAY}",
}
COMMANDS = {
    "resume": "resume ppo --steps 512",
    "eval": "eval ppo --episodes 2",
    "eval/proof": "eval proof --episodes 2",
    "sweep": f"sweep ppo cartpole {PPO} ppo.clip=0.1,0.2 --seeds 2 --episodes 2 --steps 1",
    "solve": "solve lake q.epsilon=0.1,0.2 envs=1 gamma=0.9 learning_rate=0.5 initial_value=0 --steps 20k "
    "--algorithms q-learning --out solved",
    "report": "report ppo",
    "list": "list",
    "check": "check cartpole",
    "moves": "moves narde --positions positions.txt",
    "analyze": "analyze tic-tac-toe mcts:10 --positions positions.txt",
    "match": "match tic-tac-toe greedy random --games 2",
    "analyze/record": "analyze tic-tac-toe mcts:10 --record record.txt",
    "match/forfeit": "match tic-tac-toe engine:true random --games 2",
    "tournament": "tournament tic-tac-toe greedy random --games 2",
    "play": "play tic-tac-toe random",
    "mine": "mine demo --length 1",
    "prove": "prove demo aunt(ann,finn) --height 1",
    "rank": "rank demo --policy proof --height 1",
    "export": "export ppo --precision int8 --out small.safetensors",
    "distill": f"distill ppo distill.envs=4 distill.value_weight=1 {EVAL} --steps 1 --threads 1 --out student",
    "bot/out": "bot stored-bot.safetensors --out bot",
    "bench": "bench q-grid --repeats 1 --compare before.json",
    "tune": "tune ppo cartpole network.hidden=[] ppo.horizon=2 ppo.minibatch=32 --threads 1",
}


@dataclass
class Build:
    """A build folder, its native program and its Python package's command. Both programs run in one folder."""

    folder: Path
    native: object
    package: object


def help_section(text, title):
    """The first column of each line of a section of --help."""
    section = re.search(rf"^{title}:\n((?: .*\n)*)", text, re.M)
    return re.findall(r"^  (\S+(?: \S+)*)", section[1], re.M) if section else []


def command_names(build):
    return [entry.split()[0] for entry in help_section(build.native.run("--help").stdout, "Subcommands")]


def commands(build):
    for name in ["", *command_names(build)]:
        text = build.native.run(f"{name} --help").stdout
        name = name or "rollick"
        yield f"command {name}"
        for place, entry in enumerate(help_section(text, "Positionals"), 1):
            yield f"positional {name} {place} {entry.split()[0]}" + " ..." * ("..." in entry.split())
        for entry in help_section(text, "Options"):
            spellings, *rest = entry.replace(" REQUIRED", "").split()
            for flag in spellings.split(","):
                yield f"flag {name} {flag}" + " VALUE" * bool(rest)


def preset_values(build, algorithm, env):
    text = build.native.run(f"train {algorithm} {env} --help").stdout
    known = f"as they are for {algorithm} on {env}:" in text
    return dict(re.findall(r"^  (\w+\.[\w.]+)(.*)", text, re.M)) if known else {}


def names(build):
    listing = build.native.json("list")
    envs = [env["name"] for env in listing["envs"]]
    yield from (f"algorithm {name}" for name in listing["algorithms"])
    yield from (f"game {name}" for name in listing["games"])
    yield from (f"workload {name}" for name in listing["benchmarks"])
    yield from (f"env {name}" for name in envs)
    for option in listing["options"]:
        yield f"option {option['name']}"
        choices = re.fullmatch(r"(?:a path, or )?([\w-]+(?: or [\w-]+)*)", option["takes"])
        if choices and option["takes"] not in ("text", "true or false"):
            yield from (f"choice {option['name']} {choice}" for choice in choices[1].split(" or "))
    for algorithm in listing["algorithms"]:
        default = preset_values(build, algorithm, "gym:ID")
        yield from (f"option {name} for {algorithm}" for name in default if not name.startswith("env."))
        for env in [*envs, *listing["games"], *UNLISTED_ENVS]:
            values = preset_values(build, algorithm, env)
            if values and env in UNLISTED_ENVS[:3]:
                yield f"env {env}"
            if env not in UNLISTED_ENVS[3:]:
                yield from (f"option {name} for {env}" for name in values if name.startswith("env."))
            if has_preset(values, default):
                yield f"preset {algorithm} {env}"
    for name, pair in NAMED_CONFIGS.items():
        # A config that is found is refused for another env, so this needs no module.
        if f"run.env is '{pair.split()[1]}'" in build.native.refuses(f"train ppo cartpole --config {name}"):
            yield f"preset {pair} --config {name}"


def has_preset(values, default):
    """Whether the options differ from those of an env with no preset, in more than the env's own."""
    return any(values[name] != default[name] for name in values.keys() & default if not re.match(r"(run\.)?env", name))


def key_paths(value, path=""):
    """Such as `positions[].moves[].share`, for every key in a JSON value."""
    if path in OPEN_OBJECTS:
        return
    if isinstance(value, list):
        for item in value:
            yield from key_paths(item, f"{path}[]")
    elif isinstance(value, dict):
        for key, item in value.items():
            inner = f"{path}.{key}" if path else key
            yield inner
            if key not in RECURSIVE_LISTS:
                yield from key_paths(item, inner)


def output_keys(program, name, command, **options):
    output = json.loads(program.run(f"{command} --json", input="", **options).stdout)
    return [f"json {name} {path}" for path in key_paths(output)]


def metric_keys(program, name, run):
    return [f"metric {name} {key}" for row in program.metrics(run) for key in row]


def profile_keys(program, run):
    return [f"profile {path}" for path in key_paths(json.loads((program.folder / run / "profile.json").read_text()))]


def bot_keys(program):
    """The bot's summary, after a stand-in server on the loopback has read its greeting and hung up."""

    def hang_up():
        with server.accept()[0] as connection:
            connection.shutdown(socket.SHUT_WR)
            while connection.recv(4096):
                pass

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=hang_up, daemon=True).start()
        address = {"RLBOT_SERVER_IP": "127.0.0.1", "RLBOT_SERVER_PORT": str(server.getsockname()[1])}
        return output_keys(program, "bot", "bot stored-bot.safetensors --agent-id bot", env=os.environ | address)


def json_keys(build):
    native, folder = build.native, build.native.folder
    shutil.copy(ROOT / "tests/python/user_envs.py", folder)
    shutil.copy(FIXTURES / "rocket-league-v1.safetensors", folder / "stored-bot.safetensors")
    (folder / "positions.txt").write_text("start\n")
    (folder / "record.txt").write_text("5 1\n")
    (folder / "before.json").write_text(native.run("bench q-grid --repeats 1 --json").stdout)
    # install compiles a module, so tests/package/built_wheel.py checks its keys.
    # engine prints no JSON.
    covered = {"train", "collect", "install", "engine"} | {name.split("/")[0] for name in COMMANDS}
    assert set(command_names(build)) <= covered, "every command needs a line in COMMANDS"
    for name, command in RUNS.items():
        run = name.split("/")[-1]
        program = build.package if "gym:" in command else native
        label = "train/q-learning" if name.startswith("q-learning") else "train"
        yield from output_keys(program, label, f"train {command} --out {run}")
        yield from metric_keys(native, name, run)
        yield from profile_keys(native, run)
    for name, command in COMMANDS.items():
        yield from output_keys(native, name, command)
    yield from metric_keys(native, "distill", "student")
    yield from output_keys(build.package, "collect", "collect sac --episodes 2 --out steps.npz")
    for name in ("clone", "iql"):
        yield from output_keys(build.package, "train/data", f"train {name} --data steps.npz {REPLAY} --out {name}")
        yield from metric_keys(native, name, name)
    yield from bot_keys(native)


def mpi_keys(build):
    program = build.native
    launcher = "mpirun --allow-run-as-root --oversubscribe -n 2 --mca btl self,vader --mca oob_tcp_if_include lo"
    program.launcher = (*launcher.split(), "--mca", "mpi_yield_when_idle", "1", *program.launcher)
    program.run(f"train {RUNS['ppo']} --out run")
    return profile_keys(program, "run")


def rocket_league_keys(build):
    program = build.native
    terms = " ".join(f"env.rewards.{term}=1" for term in ("boost", "air"))
    program.run(f"train ppo rocket-league {PPO} {terms} curriculum.stages=[] env.max_steps=8 --steps 1 --out run")
    yield from metric_keys(program, "ppo/rocket-league", "run")
    yield from output_keys(program, "match/rocket-league", "match rocket-league run random --games 2")


def c_interface(build):
    yield from (f"header {path.relative_to(ROOT / 'include')}" for path in (ROOT / "include/rollick").glob("*.h"))
    for library in ("librollick.so", "librollick_runtime.so"):
        table = subprocess.run(["nm", "-D", "--defined-only", build.folder / library], capture_output=True, text=True)
        assert table.returncode == 0, table.stderr
        yield from (f"symbol {library} {name}" for name in re.findall(r" T (rollick_\w+)$", table.stdout, re.M))
