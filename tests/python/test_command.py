import os
import signal
import time
from pathlib import Path

import pytest
from imageio_ffmpeg import count_frames_and_secs
from PIL import Image

TRAIN = "train ppo gym:user_envs:Count-v0 ppo.envs=4 ppo.horizon=30 ppo.minibatch=60 ppo.epochs=1 --out run"


def test_arguments_wrappers_and_limits_are_options_that_a_run_keeps(command):
    wrappers = "env.wrappers=[user_envs:Scale(by=10), FrameStackObservation(2)]"
    assert command.json(TRAIN, "env.length=99", "env.max_steps=3", wrappers, "--steps", 1)["mean_return"] == 60
    assert command.json("resume run --steps 200")["steps"] == 240
    assert command.json("eval run --episodes 2")["mean_return"] == 60
    assert command.json("eval run env.max_steps=60 --episodes 2")["mean_length"] == 60
    assert command.json("eval run env.max_steps=0 --episodes 2")["mean_length"] == 99


def test_a_bare_policy_file_loads_no_code_that_the_user_did_not_name(command):
    command.run(TRAIN, "--steps", 1)
    assert "--env gym:user_envs:Count-v0" in command.refuses("eval run/best.safetensors")
    assert command.json("eval run/best.safetensors --env gym:user_envs:Count-v0")["mean_return"] == 15


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("env.wrapers=[]", "did you mean 'env.wrappers'"),
        ("env.wrappers=[TimeLimt(3)]", "did you mean 'TimeLimit'"),
        ("env.wrappers=[user_envs:Scale]", "missing a required argument: 'by'"),
        ("env.wrappers=[TimeLimit(open('x'))]", "plain values"),
        ("env.step_timeout=1", "needs env.workers"),
    ],
)
def test_a_bad_option_gets_one_line(command, option, message):
    assert message in command.refuses(TRAIN, option)


def test_the_native_program_says_how_to_get_python_envs(rollick):
    assert "pip install" in rollick.refuses("train ppo gym:CartPole-v1")


def test_an_exception_in_an_env_is_printed_with_its_traceback(command):
    assert 'return {}["missing key"]' in command.run(TRAIN, "env.fault=raise", status=1).stderr


@pytest.mark.parametrize(
    ("fault", "message"), [("die", "was ended by a signal (Killed)"), ("hang", "took more than env.step_timeout")]
)
def test_a_lost_worker_ends_the_run_with_the_cause(command, fault, message):
    output = command.run(TRAIN, f"env.fault={fault}", "env.workers=2", "env.step_timeout=1", status=1).stderr
    assert message in output
    assert "error: the worker for envs" in output


def alive(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().split()[2] != "Z"
    except OSError:
        return False


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_workers_end_with_the_run(command, stop):
    process = command.start(f"{TRAIN} env.workers=2 eval.episodes=0 --seconds 100", start_new_session=True)
    command.wait_for("run/policy.safetensors")
    workers = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    assert len(workers) == 2
    (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)  # A terminal signals the whole group.
    _, output = process.communicate(timeout=60)
    if stop == signal.SIGINT:
        assert (process.returncode, "Traceback" in output) == (130, False)
    deadline = time.monotonic() + 60
    while any(map(alive, workers)):
        assert time.monotonic() < deadline
    assert command.json("resume run --seconds 0.001")["steps"] > 0


def test_a_sweep_takes_a_python_env(command):
    output = command.run("sweep ppo gym:user_envs:Count-v0 env.length=2,3 --seeds 1 --steps 1 --episodes 2").stdout
    assert [(line.split()[1], line.split()[-1]) for line in output.splitlines()[1:3]] == [("6", "3"), ("3", "2")]


@pytest.mark.parametrize(
    "env", ["gym:CartPole-v1", "gym:user_envs:Relay", "gym:user_envs:Doors env.mask_source=info", "lake"]
)
def test_check_passes_a_good_env(command, env):
    assert "failed" not in command.run(f"check {env}").stdout


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("shape", "has the shape (3,)"),
        ("'nan'", "is nan"),
        ("bounds", "outside 0 to"),
        ("unseeded", "reset(seed=seed)"),
    ],
)
def test_check_says_what_is_wrong(command, fault, message):
    assert message in command.run(f"check gym:user_envs:Count-v0 env.fault={fault}", status=1).stdout


def test_episodes_are_shown_and_recorded(command):
    command.run(TRAIN, "--steps", 1)
    command.run("eval run --episodes 2 --record video.gif")
    with Image.open("video.gif") as video:
        assert (video.size, video.n_frames) == ((15, 9), 12)
        video.seek(5)
        assert video.convert("RGB").getpixel((0, 0)) == (200, 200, 200)
    command.run("eval run --episodes 1 --record video.txt")
    assert Path("video.txt").read_text().split("\n") == [*(f"at {count}" for count in range(6)), ""]
    headless = {name: value for name, value in os.environ.items() if "DISPLAY" not in name and "SDL" not in name}
    assert "at 4\nat 5" in command.run("eval run --render", env=headless).stderr
    assert ".gif" in command.refuses("eval run --record video.avi")
    assert not list(Path().glob("*partial*"))


def test_a_native_env_is_drawn_by_gymnasium(command):
    command.run("train ppo pendulum --steps 1 --out run")
    windowed = os.environ | {"SDL_VIDEODRIVER": "dummy"}
    command.run("eval run env.max_steps=4 --episodes 1 --render --record video.mp4", env=windowed)
    assert count_frames_and_secs("video.mp4")[0] == 5
