"""Images: as bytes, with a suitable network by default, from training to deployment."""

import re
import tomllib
from pathlib import Path

import gymnasium
import imageio_ffmpeg
import numpy as np
import onnxruntime
import pytest
from user_envs import Lamps

import rollick
import rollick.deploy
import rollick.gym

LAMPS = "gym:user_envs:Lamps"
SMALL = "network.width=8 network.hidden=[16] run.precision=fp32 eval.episodes=0 --threads 1"
BRIEF_PPO = f"{SMALL} ppo.horizon=16 ppo.minibatch=32 ppo.learning_rate=3e-3"


def shapes_option(shapes):
    return "env.shapes=" + str([list(shape) for shape in shapes]).replace(" ", "")


def test_the_built_in_pixel_env_gives_bytes_and_gets_the_nature_network(command):
    assert "network: nature" in command.run("train ppo catch --steps 1").stderr
    env = gymnasium.make("rollick/catch-v0")
    assert env.observation_space == gymnasium.spaces.Box(0, 255, (2, 36, 36), np.uint8)
    assert sorted(np.unique(env.reset()[0])) == [0, 160, 255]


@pytest.mark.parametrize(
    ("shapes", "more", "read_as"),
    [
        ([(20, 24, 3)], {}, "3 planes of 20 by 24"),
        ([(3, 20, 24)], {}, "3 planes of 20 by 24"),
        ([(17, 19)], {}, "1 plane of 17 by 19"),
        ([(20, 20, 4)], {}, "4 planes of 20 by 20"),
        ([(2, 20, 20, 3)], {}, "6 planes of 20 by 20"),
        ([(2, 3, 20, 20)], {}, "6 planes of 20 by 20"),
        ([(20, 20, 3)], {"dtype": "float32"}, "3 planes of 20 by 20"),
        ([(17, 17, 1), (3, 16, 20)], {"with_vector": True}, "1 plane of 17 by 17 and 3 planes of 16 by 20"),
    ],
)
def test_an_image_in_any_form_is_learnt_and_deployed(command, shapes, more, read_as):
    options = [shapes_option(shapes), *(f"env.{key}={str(value).lower()}" for key, value in more.items())]
    steps = 6000 if "with_vector" in more else 1000
    said = command.run(f"train ppo {LAMPS} {BRIEF_PPO} --steps {steps} --out run", *options).stderr
    assert f"read as {read_as}\nnetwork: downsample" in said
    assert command.json("eval run")["mean_return"] > 0.95

    command.run("export run --out policy.onnx")
    session = onnxruntime.InferenceSession("policy.onnx")
    env, runner = Lamps(shapes, **more), rollick.deploy.Runner("run")
    for seed in range(6):
        seen = env.reset(seed=seed)[0]
        if isinstance(seen, dict):
            feed = {f"observation.{key}": seen[key][None] for key in ("camera0", "camera1")}
            feed["observation"] = np.float32([[seen["flip"], *seen["noise"]]])
            flat = np.concatenate([np.ravel(seen[key]) for key in sorted(seen)], dtype=np.float32)
        else:
            feed = {"observation": seen[None] if seen.dtype == np.uint8 else seen.reshape(1, -1)}
            flat = seen.ravel().astype(np.float32)
        actions = rollick.load("run").act(seen), runner.act(seen), runner.act(flat), session.run(None, feed)[0][0]
        assert actions == (env.answer,) * 4


@pytest.mark.parametrize("first", ["conv(8,8,4,padding=0)", "impala(4)"])
def test_onnx_gives_a_recurrent_policys_own_actions(command, first):
    command.run("train ppo catch --steps 512 eval.episodes=0 --out run", f"network.layers=['{first}','relu','gru(8)']")
    command.run("export run --out policy.onnx")
    ours, theirs = rollick.deploy.Runner("run"), rollick.deploy.OnnxRunner("policy.onnx")
    states = ours.initial_state(), theirs.initial_state()
    for image in np.random.default_rng(0).integers(256, size=(4, 2, 36, 36), dtype=np.uint8):
        assert ours.act(image, state=states[0]) == theirs.act(image, state=states[1])
        np.testing.assert_allclose(*states, atol=1e-4)
    with pytest.raises(rollick.InputError, match="0 to 255"):
        theirs.act(image / 2, state=states[1])


def test_a_policy_checks_an_images_shape_and_its_bytes(command):
    command.run(f"train ppo {LAMPS} {BRIEF_PPO} --steps 1 --out run", shapes_option([(20, 24, 3)]))
    assert "24x20x3" in command.refuses("eval run", shapes_option([(24, 20, 3)]))
    policy, image = rollick.load("run"), np.full((20, 24, 3), 255, np.uint8)
    assert policy.act(image.astype(np.float64)) == policy.act(image) == policy.act(image[None])[0]
    with pytest.raises(rollick.InputError, match="whole numbers from 0 to 255"):
        policy.act(image / 256)
    with pytest.raises(rollick.InputError, match="not one of 0 to 255"):
        rollick.deploy.Runner("run").act(np.full(image.size, 256, np.float32))


@pytest.mark.parametrize("option", ["env.gives_floats=true", "env.detect_images=false", "network.shape=[20,20,3]"])
def test_an_image_stays_floats_where_bytes_would_not_do(command, option):
    assert "of bytes" not in command.run(f"train ppo {LAMPS} {BRIEF_PPO} --steps 1", option).stderr


def test_workers_and_check_carry_bytes_that_look_like_nan(command):
    for workers in (0, 2):
        command.run(f"train ppo {LAMPS} {BRIEF_PPO} --steps 256 env.workers={workers} --out run{workers}")
    assert command.metrics("run0")[-1]["train/loss"] == command.metrics("run2")[-1]["train/loss"]
    assert "failed" not in command.run(f"check {LAMPS}").stdout


def test_dqn_learns_from_frames_and_resumes_exactly(command):
    train = "train dqn catch network.width=16 network.hidden=[64] dqn.minibatch=64 dqn.updates_per_step=0.25"
    train += " dqn.replay=4000 dqn.warmup=200 dqn.priority_exponent=0.5 dqn.exploration_steps=3000 eval.episodes=0"
    command.run(train, "--steps", "6k", "--out", "whole", "--threads", 1)
    command.run(train, "--steps", "5k", "--out", "parts", "--threads", 2)
    command.run("resume parts --steps 6k")
    assert command.metrics("whole")[-1]["train/loss"] == command.metrics("parts")[-1]["train/loss"]
    assert command.json("eval whole")["mean_return"] > 0.5


def test_images_are_collected_as_bytes_and_cloned(command):
    env = Lamps()
    images, answers = zip(*((env.reset(seed=seed)[0], env.answer) for seed in range(64)), strict=True)
    np.savez("data.npz", observations=images, actions=answers, terminations=np.ones(64))
    command.run(f"train clone {LAMPS} {SMALL} clone.minibatch=16 --data data.npz --steps 250 --out run")
    command.run("resume run --steps 500")
    assert command.json("collect run --episodes 20 --out again.npz")["mean_return"] == 1
    assert np.load("again.npz")["observations"].dtype == np.uint8
    command.run(f"train iql {LAMPS} {SMALL} iql.minibatch=4 --data again.npz --steps 1")


def test_muzero_and_distillation_take_images(command):
    small = "network.width=4 network.hidden=[8] search.simulations=2 eval.episodes=0 muzero.envs=4 muzero.minibatch=8"
    command.run(f"train muzero catch {small} muzero.observation_weight=1 --steps 100 --out run")
    assert 0 < command.metrics("run")[-1]["train/observation_loss"] < 1000
    command.run("train ppo catch --steps 1 --out teacher")
    sides = command.json("distill teacher --steps 1 distill.envs=2 eval.episodes=0")
    assert sides["student"]["parameters"] < sides["teacher"]["parameters"]


def test_too_large_an_image_is_refused_with_a_size_that_fits(command):
    assert re.search(r"too large.*shrink observation\[6000x6000\] ", command.refuses("train ppo gym:user_envs:Wall"))
    train = "train dqn gym:user_envs:Wall dqn.minibatch=2 dqn.envs=1 eval.episodes=0 --steps 1"
    said = command.refuses(train, "env.side=2000", "network.width=1", "--out", "run")
    side = re.search(r"lower dqn.replay.*; or shrink .* to observation\[(\d+)x\1\] of bytes, which fits", said)[1]
    command.run(train, f"env.side={side}", "network.width=1")
    assert not Path("run").exists()


def test_atari_takes_one_command_and_records_its_screen(command):
    said = command.run(
        "train ppo gym:ALE/SpaceInvaders-v5 ppo.envs=2 ppo.epochs=1 eval.episodes=0 --steps 1500",
        "ppo.horizon=750",
        "network.width=4",
        "network.hidden=[8]",
        "--out",
        "run",
    ).stderr
    assert "observation[4x84x84] of bytes" in said
    assert "network: nature" in said
    # Each invader is worth at least 5, so a sum of clipped rewards could not reach this.
    assert command.metrics("run")[-1]["rollout/ep_rew_mean"] > 40
    assert tomllib.loads(Path("run/config.toml").read_text())["ppo"]["entropy_bonus"] == 0.01
    command.run("eval run/policy.safetensors --episodes 1 env.max_steps=40 --record game.mp4")
    frames = imageio_ffmpeg.read_frames("game.mp4")
    assert next(frames)["size"] == (160, 210)
    assert len(set(frames)) > 5


def test_an_atari_game_is_left_as_it_is_when_the_user_asks_for_its_single_env(command):
    command.run(
        "train ppo gym:ALE/Pong-v5 env.obs_type=ram ppo.envs=1 ppo.horizon=128 eval.episodes=0 --steps 1 --out ram"
    )
    assert rollick.load("ram").act(np.zeros(128, np.uint8)) in range(6)
    assert "ppo.envs" in command.refuses("train ppo gym:ALE/Pong-v5 env.num_envs=4")
