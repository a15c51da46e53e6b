"""How the examples of the docs are run, and what they must print. Patterns are regular expressions, by line.

A new `rollick` command in an `sh` block needs nothing here: it gets its kind's budget and must print its kind's usual
lines. Any other example needs shown output (see doc_pages.py), an `assert`, or an entry in CHECKS or NOT_RUN.
"""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Check:
    prints: tuple | list = ()  # Patterns that the example and `then` must print, besides the usual ones.
    usual: bool = True  # Whether it prints the usual lines of its kind.
    budget: str | None = None  # Words that are added to a command, in place of its kind's budget.
    replace: dict = field(default_factory=dict)  # Changes to the text: placeholders, and sizes in Python.
    before: str = ""  # A shell command that makes what the page takes for granted.
    then: str = ""  # More Python after a Python block; otherwise a shell command.
    typed: str = ""  # Standard input.
    file: str = ""  # The block is this file. It is there before any command runs.
    needs: str = ""  # An optional module.
    not_run: str = ""  # The reason, for a block that cannot run.


# Commands that are never run. Their scripts, flags, extras, packages and CMake options must still exist.
NOT_RUN = {
    r"(sudo )?apt-get |pip ": "It installs from the network. tests/package/built_wheel.py builds and installs a wheel.",
    r"scripts/(test|lint)\b|\.ci/run": "It is what runs these tests.",
    r"scripts/build-": "It compiles a module into the clone. The commands after it run if the build has that module.",
    r"rollick install ": "It installs from the network. tests/package/built_wheel.py and tests/ports/wheels.py run it.",
    r"scripts/wheel": "It compiles for minutes. scripts/test --ports runs it.",
    r"scripts/gpu-check": "It needs a GPU, or compiles for one.",
    r"bench/run": "It installs its peers from the network.",
    r"python (scripts|bench)/": "It writes into the clone. tests/docs/test_generated.py runs it.",
    r"mkdocs ": "tests/docs/test_site.py builds the site.",
    r"bench/micro/run": "It compiles in the clone. scripts/test runs each micro-benchmark for a moment.",
}

# By the first words of a command. One iteration is enough to try its flags and options.
BRIEF = "--steps 1 eval.episodes=2 --threads 1"
SHALLOW = "search.simulations=4 eval.simulations=2"
BUDGETS = {
    "rollick train ppo": BRIEF,
    "rollick train q-learning": BRIEF,
    "rollick train alphazero": f"{BRIEF} {SHALLOW} alphazero.games=16 alphazero.minibatch=64",
    "rollick train muzero": f"{BRIEF} {SHALLOW} muzero.envs=16 muzero.horizon=16 muzero.minibatch=64",
    **{f"rollick train {name}": f"{BRIEF} network.hidden=[64,64]" for name in ("sac", "td3", "dqn", "clone", "iql")},
    "rollick train ranker": "--steps 2k ranker.length=2 eval.episodes=20 --threads 1",
    "rollick distill": BRIEF,
    "rollick sweep": f"{BRIEF} --episodes 2",
    "rollick solve": "--seconds 100 --steps 200k --algorithms ppo",
}

NOTHING = [r"\A\Z"]
TRAINED = [r"^Where .* went", r"^Trained [\d,]+ steps in ", r"^Next: \S+ (eval \S+|export \S+ --out \S+)$"]
USUAL = {
    "rollick --version": [r"^rollick \d+\.\d+\.\d+$"],
    "rollick train": TRAINED,
    "rollick resume": TRAINED,
    "rollick distill": [*TRAINED, r"^ +teacher +[\d,]+ ", r"^ +student +[\d,]+ "],
    "rollick eval": [r"^Mean return \S+ over [\d,]+ episodes?, with deterministic actions$"],
    "rollick sweep": [r"^ +rank +return +95% interval", r"^Best config: \S+/best.toml$", r"^Report: \S+/report.html$"],
    "rollick solve": [r"^The best of \d+ trials?, in ", r"^  mean return \S+ over [\d,]+ new episodes \(95% interval "],
    "rollick collect": [r"^Wrote [\d,]+ steps of [\d,]+ episodes to ", r"^Next: rollick train clone "],
    "rollick report": [r"^Wrote \S+\.html$"],
    "rollick list": [r"^Algorithms: ppo, ", r"^ +cartpole +4 +discrete\(2\) +500$", r"^Benchmarks: "],
    "rollick check": [
        r"^passed .*episodes end|^passed .*games end",
        r"\A(?![\s\S]*^(failed|doubtful))",
        r"^Next: rollick train ",
    ],
    "rollick analyze": [r"^ +(position +best +value +policy +line|move +player +played +value .*)\n.* [-+]\d\.\d\d "],
    "rollick tournament": [r"^ +player +Elo +95% interval +score", r" -*o-*$"],
    "rollick match": [r"against \S+: \d+ won, \d+ drawn, \d+ lost$", r"^  score .*95% interval", r"^  Elo "],
    "rollick play": [r"^Your move, as player 1 "],
    "rollick mine": [r"^Wrote [\d,]+ rules to "],
    "rollick prove": [r" is a fact$|\tproof$", r"^(Proved|Answered) 1 of 1\.$|^head\trelation\ttail\t"],
    "rollick rank": [r"^ +scored by +MRR +Hits@1", r"^ +(confidence|policy) +[01]\.\d{4} "],
    "rollick export": [r"^Wrote \S+: .*B, in (fp32|fp16|int8)$"],
    "rollick tune": [r"^acting: ", r"^learning: ", r"^  Fastest: \S+ from 1\b", r"^Cached in "],
    "echo": NOTHING,
    "cp": NOTHING,
    "cc": NOTHING,
    "c++": NOTHING,
}

WHOLE = "--threads 1"
SOLVES_CARTPOLE = r"^Mean return (4[89]\d|500)\."
A_CARTPOLE_RUN = f"rollick train ppo cartpole {BRIEF}"
ROCKET_LEAGUE = f"{BRIEF} ppo.envs=4 ppo.horizon=32 ppo.minibatch=64 env.max_steps=20"
COMPILE = "c++ -std=c++20 -I include {} -L build/release -Wl,-rpath,$PWD/build/release {} && ./a.out"
A_MAP = r"printf 'S..#\n.H..\n...G\n' > maze.txt"


def first_move(move):
    """You make a move, and the opponent's answer is followed by another question."""
    return Check(typed=f"{move}\nquit\n", prints=[r"Your move[\s\S]* plays? [\s\S]*Your move"])


# For each page: a piece of text that only one of its examples has, and that example's check. A command in prose is
# run only if it is here, in its backticks.
CHECKS = {
    "README.md": {
        "scripts/run train ppo cartpole": Check(budget=WHOLE, prints=["^Next: scripts/run eval runs/ppo-cartpole-1$"]),
        "import rollick": Check([r"^\d+\.\d+$"], replace={"100_000": "4_000"}, then="assert action in (0, 1)"),
    },
    "docs/tutorial.md": {
        "# greenhouse.py": Check(file="greenhouse.py"),
        "train ppo greenhouse.py": Check(budget="--steps 20k --threads 1"),
        "rollick.compare(": Check([r"^The policy saves \d+\.\d a day"]),
        "deploy.Runner(": Check([r"^At 15:00, heat with [2-9]\.\d kW\nAt 18:00, heat with [01]\.\d kW$"]),
    },
    "docs/from-sb3.md": {"policy.predict(": Check([r"^[01] \d+\.\d+$"], replace={"=50_000": "=4_000"})},
    "docs/not-learning.md": {
        "rollick check": Check([r"^doubtful .*reward"], usual=False),
        "rollick.compare(": Check([r"^\S+ \(\S+, \S+\)$"], replace={"30_000": "4_000"}),
    },
    "docs/slow.md": {
        "train ppo": Check(["^Bottleneck: "]),
        "rollick bench": Check([r"^ *fma-peak .*GFLOP", r"^ *ppo-wide .* steps/s"]),
    },
    "docs/agents.md": {
        "for_agent(env": Check([r"^\{'player_1': \S+, 'player_2': "], replace={"20_000": "1"}),
    },
    "docs/alphazero.md": {"play connect-four": first_move(4)},
    "docs/clusters.md": {
        "mpirun -n 2": Check(["2 ranks"], needs="mpi"),
        "mpirun -n 1": Check([r"^Trained [\d,]+ steps"], budget="--steps 20k --threads 1", needs="mpi"),
        # There is no Slurm, so a function stands in for srun. The second submission resumes the first.
        "#SBATCH": Check(
            [r"^Trained 4,096 steps[\s\S]*^Trained 8,192 steps"],
            file="job.sh",
            replace={
                "launch=(": 'srun() { while [[ $1 == --* ]]; do shift; done; "$@"; }\nlaunch=(',
                "--steps 1G": f"{BRIEF} {SHALLOW} alphazero.horizon=1 network.hidden=[16]",
                "resume azul": "resume azul --steps 5k",
            },
            then="bash -e job.sh && bash -e job.sh",
        ),
    },
    "docs/curricula.md": {
        "promote = 0.9": Check(
            ["stage 1 of 3"], file="stages.toml", then=f"rollick train ppo maze --config stages.toml {BRIEF}"
        ),
        "env.size=9": Check(["stage 1 of 2"]),
        "'curriculum.stages=[]'": Check([r"\A(?![\s\S]*stage)"]),
        "import rollick": Check(
            ['"curriculum/stage":1'],
            replace={"10_000": "1"},
            then="print((policy.run / 'metrics.jsonl').read_text())",
        ),
    },
    "docs/deploying.md": {
        "train ppo acrobot": Check(budget=WHOLE),
        "distill teacher": Check(budget="--steps 20k --threads 1", prints=[r"teacher +2,692 .*\n +student +602 "]),
        "#include <rollick/runner.h>": Check(
            [r"^\d[\d.e-]*$"],
            file="act.cpp",
            replace={
                "const rollick::Runner": "#include <iostream>\n#include <vector>\nint main() {\n"
                "std::vector<float> observation(6);\nstd::vector<std::uint8_t> mask;\nconst rollick::Runner",
                ".p99;": ".p99; }",
            },
            then=COMPILE.format("act.cpp", "-lrollick_runtime"),
        ),
        "deploy.Runner(": Check([r"^[012] Latency\(calls=1, "], then="assert state is None"),
        "deploy.Batcher(": Check([r"^BatcherStatistics\(.*\) 0\.666"]),
    },
    "docs/envs.md": {
        "S..#...": Check(
            [r"(^( +\S+){14}\n){3}"], file="map.txt", then=f"rollick train q-learning grid env.map=map.txt {BRIEF}"
        ),
        "struct Corridor": Check(
            ["^ppo on corridor, "], file="main.cpp", then=COMPILE.format("main.cpp", "-lrollick -lrollick_runtime")
        ),
        "cmake --install": Check([r"^-- Installing: .*/\.local/bin/rollick$"]),
        "cmake -S": Check(["^-- Build files have been written to"]),
        "cmake --build": Check(["busker"]),
        "build/example/busker": Check([r"^mean return 5\.\d+ over 1000 episodes$"]),
    },
    "docs/games.md": {
        "--out runs/ttt": Check(budget="--steps 8k eval.episodes=2 --threads 1"),
        "# game: tic-tac-toe": Check(
            ["returns 1 -1"], file="shown.txt", then="rollick analyze tic-tac-toe mcts:9 --record shown.txt"
        ),
        "2 BBYR": Check(
            [r": CR1 .* CW2 CW4 .* 1B1 .* 2WF$"], file="azul.txt", then="rollick moves azul --positions azul.txt"
        ),
    },
    "docs/gpus.md": {
        "scripts/run tune": Check(["^narde.valid_actions$"], budget="network.hidden=[4] --threads 1"),
        "train ppo cartpole": Check(
            ["^Trained 32,768 steps"], budget=f"{BRIEF} ppo.horizon=8 ppo.epochs=1 network.hidden=[32]"
        ),
        # There is no GPU, so LibTorch's CPU device stands in for it.
        "--device cuda": Check([r" on torch-cpu\b"], replace={"cuda": "torch-cpu"}, needs="torch"),
    },
    "docs/muzero.md": {
        "eval runs/pole": Check(budget="--episodes 4"),
        "match narde": Check(["^runs/narde against runs/narde:0: "], budget="--games 2 --simulations 4"),
    },
    "docs/narde.md": {
        "play narde": Check([r"X: 3\d\d pips, 0 off; O: 3\d\d pips, 0 off"]),
        "import narde": Check(
            [r"^\(1000, 145\) \(1000,\) False True$"],
            then="print(valid.shape, blocked.shape, blocked.any(), (turned == boards).all())",
        ),
    },
    "docs/networks.md": {
        "cartpole-hidden --steps": Check(['^architecture = "gru"'], then="cat runs/ppo-cartpole-hidden-1/config.toml"),
        "ppo targets": Check(['^architecture = "attention"'], then="cat runs/ppo-targets-1/config.toml"),
        "[network]": Check(
            TRAINED, file="layers.toml", then=f"rollick train ppo maze --config layers.toml {BRIEF} ppo.envs=4"
        ),
        "import gymnasium": Check(replace={"20_000": "1"}, prints=["^True$"], then="print(action in (0, 1))"),
    },
    "docs/onnx.md": {
        "export run": Check(["^Wrote policy.onnx: .*, in fp16$", r"agree with the original's in [\d.]+% of 8,192"]),
        "OnnxRunner(": Check([r"^\[ ?-?\d\.\S*\] \[\[ ?-?\d\.[^]]*\]\n \[ ?-?\d\.[^]]*\]\]$"]),
        "trtexec": Check(not_run="TensorRT needs a GPU."),
    },
    "docs/own-games.md": {
        "match game:nim:Nim": Check(budget="--games 2 --simulations 8"),
        "match openspiel:hex": Check(budget="--games 2 --simulations 8"),
        "match ./libpig.so": Check(budget="--games 2 --simulations 8"),
        "from rollick.games": Check([r"^[01]\.\d+$"], replace={"30_000": "1"}, then="assert found.best not in (0, 4)"),
    },
    "docs/playing.md": {
        "rollick play connect-four mcts:10000": first_move(4),
        "< commands.txt": Check([r"^= [1-7]$"]),
    },
    "docs/pixels.md": {
        "gym:ALE/Pong-v5 --out": Check(
            ["^network: nature"], budget=f"{BRIEF} ppo.envs=2 ppo.horizon=8 ppo.minibatch=16 eval.max_steps=9"
        ),
    },
    "docs/plugins.md": {"train ppo": Check(budget="--steps 20k --threads 1")},
    "docs/profiling.md": {
        "train ppo cartpole": Check(budget="--steps 5k"),
        "report runs/ppo-cartpole-1": Check(["^Wrote runs/ppo-cartpole-1/report.html$"]),
        "report runs/*": Check(["^Wrote all.html$"]),
        "bench --json": Check(
            [r'"name":"q-grid","'], budget="q-grid cartpole-solve --repeats 2", then="cat before.json"
        ),
        "bench --compare": Check([r"^q-grid +[\d,]+ steps/s +was [\d,]+ .* noise "], budget="--repeats 1"),
    },
    "docs/proofs.md": {
        "import rollick": Check(
            [r"^(0\.[5-9]\d|1\.00) citizen of\(person 7,land 2\)  by "], replace={"10_000": "5_000"}
        ),
    },
    "docs/rules.md": {"import rollick": Check([r"^Rule\(.*\) [01]\.\d+$"])},
    "docs/proof-env.md": {
        "train ppo proof": Check(budget="--steps 20k eval.episodes=20 --threads 1"),
        "rank examples/family --policy": Check([r"^ +policy +[01]\.\d.*%\n +untrained +0\.9"]),
    },
    "docs/python-envs.md": {
        "# corridor.py": Check(file="corridor.py"),
        "train ppo corridor.py": Check(budget=WHOLE),
        "--render": Check([r"^\.{11}@$"], budget="--episodes 1"),
        "--record pole.gif": Check([r"^GIF89a$"], then="head -c 6 pole.gif"),
    },
    "docs/importing.md": dict.fromkeys(
        ("rollick.from_sb3(", "rollick.from_torch(", "policy.to_torch()"),
        Check(not_run="It needs torch. tests/torch/importing.py runs the page."),
    ),
    "docs/python.md": {
        "policy.save(": Check([r"^\d+\.\d+$"], replace={"50_000": "4_000"}, then="assert reward == 1"),
        "policy.probabilities(": Check([r"^\[0\.\d+ +0\.\d+ *\] -?\d+\.\d+$"]),
        "rollick.compare(": Check([r"\] \[\{\}, \{\}, \{\}\]$", r"^\S+ \(\S+, \S+\)$"]),
        "good_enough": Check(then="assert 50_000 < policy.steps < 400_000"),
    },
    "docs/q-learning.md": {
        "q-learning lake": Check(budget=WHOLE),
        "env.map=8x8": Check([r"(^( +\S+){16}\n){8}"]),
        "env.map=maze.txt": Check(["the start's optimal value"], before=A_MAP),
    },
    "docs/rocket-league.md": {
        "train ppo rocket-league": Check(budget=ROCKET_LEAGUE, needs="rocket_league"),
        "match rocket-league striker": Check(["^  goals, on average"], budget="--games 2", needs="rocket_league"),
        "eval striker": Check(["(?i)^<!doctype html>"], then="head -n 1 replay.html", needs="rocket_league"),
        "bot striker": Check(
            ["^Wrote my-bot/bot.toml$", "^run_command_linux = "], then="cat my-bot/bot.toml", needs="rocket_league"
        ),
        "[env.rewards]": Check(
            ["^rewards.touch = 0.5$", "^team_spirit = 0.3$"],
            file="rewards.toml",
            then=f"rollick train ppo rocket-league --config rewards.toml {ROCKET_LEAGUE} --out r && cat r/config.toml",
            needs="rocket_league",
        ),
    },
    "docs/solve.md": {"import rollick": Check(replace={"seconds=300": "steps=30_000, algorithms='ppo'"})},
    "docs/sweeps.md": {
        "import optuna": Check(
            replace={
                "n_trials=20": "n_trials=7",
                'direction="maximize"': 'direction="maximize", sampler=optuna.samplers.TPESampler(seed=0)',
            }
        ),
        "sweep ppo": Check([r"6 setting\(s\) by 5 seed\(s\)"]),
        "sweep q-learning": Check([r"20 setting\(s\) by 3 seed\(s\)"]),
    },
    "docs/torch.md": {"--device torch-cpu": Check([r" on torch-cpu\b"], needs="torch")},
    "docs/training.md": {
        "`rollick list`": Check(),
        "rollick train ppo cartpole": Check(budget=WHOLE),
        "eval runs/": Check([SOLVES_CARTPOLE]),
        "--steps 300k": Check([r"^Trained 210,\d+ steps"], replace={"300k": "210k"}),
        "acrobot ppo.envs=64": Check(["^ppo on acrobot, seed 3, "]),
        "[ppo]": Check([r"^envs = 64$"], file="mine.toml", then="cat runs/ppo-acrobot-2/config.toml"),
        "--init runs/": Check(
            ["^max_steps = 2000$", "initial.safetensors"],
            then="cat runs/ppo-cartpole-2/config.toml",
        ),
        "--out runs/slower": Check(
            [r"^learning_rate = 0\.0001$"], replace={"1M": "220k"}, then="cat runs/slower/config.toml"
        ),
    },
}
