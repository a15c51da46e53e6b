import subprocess
from pathlib import Path

import pytest

import rollick
import rollick.gym

EXAMPLE = (Path(__file__).parents[2] / "examples/plugin/ferry.c").read_text()
MASKED = (
    ("const RollickEnv* rollick_env", "static void legal(const void* s, bool* l) { l[0] = l[2] = true; }\n&"),
    (".observe = observe,", "& .legal_actions = legal,"),
)


def build(*changes):
    source = EXAMPLE
    for old, new in changes:
        assert old in source
        source = source.replace(old, new.replace("&", old))
    compile_ = ["cc", "-O2", "-shared", "-fPIC", "-I", rollick.get_include(), "-xc", "-", "-o", "libferry.so"]
    subprocess.run(compile_, input=source, text=True, check=True)


def test_the_example_learns_and_resumes_exactly(command):
    build()
    train = "train ppo ./libferry.so --steps"
    command.run(train, "200k", "--out", "whole", "--threads", 1)
    command.run(train, "50k", "--out", "parts", "--threads", 2)
    command.run("resume parts --steps 200k")
    assert command.outcome("whole")[1][0] == command.outcome("parts")[1][0]
    assert command.json("eval whole")["mean_return"] > 7
    assert "--env" in command.refuses("eval whole/policy.safetensors")
    build(("? 10 :", "? 11 :"))
    assert "has changed" in command.refuses("resume parts --steps 300k")


def test_a_plugin_of_version_1_is_not_read_past_its_end(command):
    build(("ROLLICK_PLUGIN_VERSION", "1"), (".observe = observe,", "& .byte_array_count = 7,"))
    command.run("check ./libferry.so")


def test_a_plugin_gives_an_image_beside_its_numbers(command):
    draw = "static void draw(const void* s, uint8_t* b) { b[5] = 200; }\n"
    arrays = 'static const RollickBytes arrays[] = {{"view", {16, 20, 3}}};\n'
    members = "& .byte_array_count = 1, .byte_arrays = arrays, .observe_bytes = draw,"
    build(("const RollickEnv* rollick_env", draw + arrays + "&"), (".observe = observe,", members))
    observation = rollick.gym.Env("./libferry.so").reset()[0]
    assert (observation["view"].dtype, observation["view"][0, 1].tolist()) == ("uint8", [0, 0, 200])
    assert observation["observation"].shape == (3,)
    assert "3 planes of 16 by 20" in command.run("train ppo ./libferry.so --steps 1 ppo.horizon=32 --out run").stderr
    assert rollick.gym.Env("./libferry.so").action_space.contains(rollick.load("run").act(observation))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("observation[2] =", "observation[3] ="), "more than 3 numbers"),
        (("sizeof(Ferry)", "8"), "past its state"),
        (("= ferry->speed;", "= ferry->speed / 0.0F;"), "observation[1] is"),
        (
            ("Ferry* ferry = state;\n  ferry->distance =", "static int n; & 0.01F * n++ +"),
            "all chance from the generator",
        ),
    ],
)
def test_check_says_what_is_wrong_with_a_plugin(command, change, message):
    build(change)
    assert message in command.run("check ./libferry.so", status=1).stdout


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("ROLLICK_PLUGIN_VERSION", "3"), "version 3"),
        (("rollick_env(void)", "other(void)"), "rollick_env"),
        ((".step = step,", ""), "step"),
        (("choices[] = {3}", "choices[] = {0}"), "choices"),
    ],
)
def test_a_wrong_plugin_is_refused(command, change, message):
    build(change)
    assert message in command.refuses("train ppo ./libferry.so")


def test_a_file_that_is_no_library_is_refused(command):
    assert "user_envs.py" in command.refuses("train ppo ./user_envs.py")
    assert "libnone.so" in command.refuses("train ppo ./libnone.so")


def test_a_plugins_masks_reach_other_learners():
    build(*MASKED)
    env = rollick.gym.Env(Path("libferry.so"))
    assert env.reset(seed=0)[1]["action_mask"].tolist() == [1, 0, 1]
    with pytest.raises(rollick.InputError, match="forbids"):
        env.step(1)
