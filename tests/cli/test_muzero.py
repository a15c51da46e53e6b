import os
import shutil
import statistics

import pytest
from safetensors.numpy import load_file

SMALL = (
    "muzero.envs=8 muzero.horizon=64 muzero.minibatch=64 muzero.passes=1 search.simulations=4 network.hidden=[16] "
    "network.latent=8 network.residual_blocks=0 eval.every=512 eval.episodes=4 eval.simulations=2"
)


def test_it_learns_a_game_with_no_rules_below_the_root(rollick):
    rollick.run("train muzero tic-tac-toe --out run")
    result = rollick.json("match tic-tac-toe run:32 random --games 1000")
    assert result["score"] > 0.92
    assert result["losses"] <= 30


@pytest.mark.parametrize("game", ["narde network.batch_norm=true", "azul env.players=3"])
def test_a_dice_game_resumes_exactly_and_every_tool_takes_it(rollick, game):
    rollick.run(f"train muzero {game} {SMALL} --steps 2048 --out whole --threads 1")
    rollick.run(f"train muzero {game} {SMALL} --steps 1024 --out parts --threads 3")
    rollick.run("resume parts --steps 2048")
    assert rollick.outcome("whole") == rollick.outcome("parts")
    assert {"rating/elo", "train/chance_loss", "train/turn_loss"} <= set(rollick.metrics("whole")[-1])

    name = game.split()[0]
    (rollick.folder / "p").write_text("start")
    found = rollick.json(f"analyze {name} whole:7 --positions p")
    assert found["simulations"] == 7
    assert "Player 1 plays" in rollick.run(f"play {name} whole --seat 2", input="quit").stdout
    assert rollick.json(f"match {name} whole:3 parts/best.safetensors:0 --games 6")["games"] == 6
    assert rollick.json("eval whole --episodes 5")["episodes"] == 5
    rollick.run("report whole")
    assert "the N of RUN:N" in rollick.refuses(f"match {name} whole:many random")

    rollick.run(f"train muzero {game} --init whole muzero.passes=0 muzero.envs=2 eval.episodes=0 --steps 1 --out again")
    again = rollick.json(f"analyze {name} again:7 --positions p")
    assert again["positions"] == found["positions"]
    assert "another network" in rollick.refuses(f"train muzero {game} --init whole network.bins=9")


@pytest.mark.parametrize("norm", ["layer_norm", "batch_norm"])
def test_the_largest_networks_learn_with_accumulation(rollick, norm):
    rollick.run(
        f"train muzero cartpole {SMALL} network.hidden=[512,512] network.latent=256 network.{norm}=true "
        "muzero.accumulate=2 muzero.learning_rate=3e-4 eval.episodes=0 --steps 2048 --out run"
    )
    first, *_, last = rollick.metrics("run")
    assert last["train/n_updates"] == 16
    assert last["train/reward_loss"] < first["train/reward_loss"] - 1


def test_memory_stays_flat_once_the_replay_is_full(rollick):
    def peak(steps):
        process = rollick.start(f"train muzero narde {SMALL} muzero.replay=4096 eval.episodes=0 --steps {steps}")
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        return usage.ru_maxrss

    assert peak("150k") < peak("15k") + 1500  # In kB. The records between the two come to 33 MB.


def test_it_trains_on_a_python_env_and_resumes(command):
    command.run(f"train muzero gym:CartPole-v1 {SMALL} --steps 1024 --out run")
    assert command.json("resume run --steps 1536")["steps"] == 1536
    assert command.json("eval run --episodes 3")["mean_return"] > 5


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("pendulum", "one discrete action"),
        ("narde search.simulations=0", "at least 1"),
        ("narde search.rule=uct", "gumbel or puct"),
        ("narde muzero.unroll=1", "at least 2"),
        ("cartpole network.hidden=[]", "at least one layer"),
        ("cartpole network.batch_norm=true muzero.minibatch=100", "multiple of that"),
        ("narde muzero.replay=2e9", "memory"),
    ],
)
def test_what_cannot_work_is_refused(rollick, words, message):
    assert message in rollick.refuses(f"train muzero {words}")


def test_it_says_when_returns_outgrow_the_bins(rollick):
    done = rollick.run(f"train muzero cartpole {SMALL} network.max_value=2 --steps 2048")
    assert done.stderr.count("go beyond network.max_value") == 1


def test_a_stored_run_goes_on(rollick, repository):
    shutil.copytree(repository / "tests/fixtures/muzero-run-v1", rollick.folder / "run")
    assert rollick.json("eval run --episodes 200")["mean_return"] > 0.3
    before = rollick.metrics("run")
    rollick.run(f"resume run --steps {before[-1]['step'] + 1}")
    usual = statistics.mean(row["train/value_loss"] for row in before[-3:])
    assert rollick.metrics("run")[-1]["train/value_loss"] == pytest.approx(usual, rel=0.3)


def test_linear_dynamics_are_learnt_and_kept_in_the_policy(rollick):
    rollick.run(f"train muzero connect-four {SMALL} --steps 2048 --out whole --threads 1")
    rollick.run(f"train muzero connect-four {SMALL} --steps 1024 --out parts --threads 2")
    before = load_file(rollick.folder / "parts/policy.safetensors")
    rollick.run("resume parts --steps 2048")
    assert rollick.outcome("whole") == rollick.outcome("parts")
    after = load_file(rollick.folder / "whole/policy.safetensors")
    (name,) = (name for name in after if name.endswith("dynamics.linear.weight"))
    assert (before[name] != after[name]).any()
    assert rollick.json("match connect-four whole:5 random --games 6")["games"] == 6
