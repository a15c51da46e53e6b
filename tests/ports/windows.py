"""What is particular to Windows, under Wine. `scripts/test --ports` runs this."""

import json
import os
import pty
import re
import select
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ["ROLLICK_BUILD"])
sys.path += [str(ROOT / "build/rocket-league"), str(ROOT / "bench")]

import rlbot_flatbuffers as flat  # noqa: E402

from rlbot_server import Server, kickoff, opening, packet_of  # noqa: E402

BOT_POLICY = ROOT / "tests/fixtures/rocket-league-v1.safetensors"
ODD = "Zoë 学习 🎲"
# Starts a command line as it is, as RLBot does. Wine itself would escape the quotes in it.
LAUNCHER = """
#include <windows.h>
int main(void) {
  STARTUPINFOW start = {sizeof start};
  PROCESS_INFORMATION child;
  DWORD status = 1;
  if (!CreateProcessW(0, _wgetenv(L"COMMAND_LINE"), 0, 0, TRUE, 0, 0, 0, &start, &child)) return 1;
  WaitForSingleObject(child.hProcess, INFINITE);
  GetExitCodeProcess(child.hProcess, &status);
  return status;
}
"""


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation, in a folder whose name is not ASCII."""
    folder = tmp_path_factory.mktemp("windows") / f"Program Files {ODD}"
    subprocess.run(["cmake", "--install", BUILD, "--prefix", folder], check=True, capture_output=True)
    return folder


def compile_for_windows(compiler, *words, **options):
    subprocess.run(
        [f"x86_64-w64-mingw32-{compiler}-posix", "-O2", "-I", ROOT / "include", *words], check=True, **options
    )


def test_paths_and_messages_keep_every_letter(ported, small):
    (ported.folder / f"{ODD}.toml").write_text("[ppo]\ngamma = 0.9\n")
    done = ported.run(f"{small} --steps 512 --config", f"{ODD}.toml", "--out", f"{ODD}\\run")
    assert f'eval "{ODD}\\run"' in done.stdout
    assert tomllib.loads((ported.folder / ODD / "run/config.toml").read_text())["ppo"]["gamma"] == 0.9
    assert ported.json("resume --steps 1024", f"{ODD}/run")["steps"] == 1024
    ported.run("export", f"{ODD}/run", "--out", f"{ODD}.onnx")
    ported.run("report", f"{ODD}/run")
    assert (ported.folder / f"{ODD}.onnx").exists() and (ported.folder / ODD / "run/report.html").exists()
    assert f"no {ODD}" in ported.refuses("eval", f"no {ODD}")


def test_a_run_that_is_killed_holds_its_folder_until_then_and_resumes_exactly(ported, small):
    process = ported.start(f"{small} run.checkpoint_seconds=0.05 --steps 1G --out killed")
    ported.wait_for("killed/checkpoints/*.safetensors")
    assert "in use by another process" in ported.refuses("resume killed")
    ported.kill_while_writing(process, "killed/**/*.tmp")
    steps = int(re.search(r"\d+", ported.checkpoints("killed")[-1].name)[0]) + 2048
    ported.run(f"resume killed --steps {steps}")
    ported.run(f"{small} run.checkpoint_seconds=0.05 --steps {steps} --out whole")
    assert ported.outcome("killed") == ported.outcome("whole")


def test_ctrl_c_in_a_console_saves_the_run(ported, small):
    child, terminal = pty.fork()
    if child == 0:
        os.chdir(ported.folder)
        os.execvp("wine", ported.arguments(f"{small} --steps 1G --out run"))
    ported.wait_for("run/best.safetensors")
    os.write(terminal, b"\x03")
    shown = b""
    while b"resume" not in shown:
        assert select.select([terminal], [], [], 60)[0], shown
        shown += os.read(terminal, 4096)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 130
    assert int(re.search(r"\d+", ported.checkpoints("run")[-1].name)[0]) == ported.metrics("run")[-1]["step"]


def test_plug_ins_in_c_and_cpp_train(ported):
    (ported.folder / ODD).mkdir()
    compile_for_windows("gcc", "-shared", ROOT / "examples/plugin/ferry.c", "-o", ported.folder / ODD / "ferry.dll")
    compile_for_windows(
        "g++", "-std=c++20", "-shared", ROOT / "examples/games/pig.cpp", "-o", ported.folder / "pig.dll"
    )
    assert ported.json("check", f"{ODD}\\ferry.dll")["passed"] and ported.json("check pig.dll")["passed"]
    run = ported.json("train ppo", f"{ODD}\\ferry.dll", "--steps", "100k")["run"].replace("\\", "/")
    returns = [row["rollout/ep_rew_mean"] for row in ported.metrics(run) if "rollout/ep_rew_mean" in row]
    assert (run, returns[-1] > returns[0]) == ("runs/ppo-ferry-1", True)
    assert ported.json("match pig.dll mcts:100 random --games 40")["score"] > 0.6
    (ported.folder / "text.dll").write_text("no library")
    assert "text.dll: it is not a DLL" in ported.refuses("check text.dll")


def test_outside_programs_act_through_the_installed_runner(prefix, tmp_path):
    toolchain = ROOT / "cmake/toolchains/windows.cmake"
    options = (f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCMAKE_RUNTIME_OUTPUT_DIRECTORY={prefix}/bin")
    subprocess.run(
        ["cmake", "-S", ROOT / "examples/runner", "-B", tmp_path, "-GNinja", "--toolchain", toolchain, *options],
        check=True,
    )
    subprocess.run(["cmake", "--build", tmp_path], check=True)
    run = ROOT / "tests/fixtures/run-v1"
    assert subprocess.check_output(["wine", prefix / "bin/balance.exe", run], text=True).startswith("balanced for 500")
    assert (
        subprocess.check_output(["wine", prefix / "bin/decide.exe", run, "0", "0", "-0.1", "-1"], text=True)
        == "push left\n"
    )


@pytest.mark.parametrize("written_on", ["Windows", "Linux"])
def test_a_bots_folder_starts_as_rlbot_starts_it_and_scores(ported, native, prefix, monkeypatch, written_on):
    ported.launcher = ("wine", prefix / "bin/rollick.exe")
    (ported if written_on == "Windows" else native).run(f"bot {BOT_POLICY} --out", "my bot")
    if written_on == "Linux":
        monkeypatch.setenv("WINEPATH", f"Z:{prefix}/bin")
    command = tomllib.loads((ported.folder / "my bot/bot.toml").read_text())["settings"]["run_command"]
    monkeypatch.setenv("COMMAND_LINE", f"cmd.exe /c {command}")
    compile_for_windows("gcc", "-xc", "-", "-o", ported.folder / "launch.exe", input=LAUNCHER.encode())
    server = Server(["wine", ported.folder / "launch.exe"], cwd=ported.folder / "my bot")
    server.send(*opening([0]))
    assert isinstance(server.receive(), flat.InitComplete)
    engine = kickoff(1, 0)
    for frame in range(120 * 60):
        server.send(packet_of(engine, frame))
        controls = server.receive_controls()[1]
        engine.step(dict(zip(engine.agents, (controls, 0 * controls), strict=True)), {})
        if engine.state.goal_scored:
            break
    assert (engine.state.scoring_team, server.close()[0]) == (0, 0)


def test_the_bot_ends_when_it_is_given_no_car_or_the_server_goes(ported):
    server = Server(ported.arguments(f"bot {BOT_POLICY}"))
    server.send(*opening([0])[:2])
    assert server.bot.wait(60) == 2
    assert "no car for the agent id 'test/bot'" in server.close()[2]
    server = Server(ported.arguments(f"bot {BOT_POLICY} --json"))
    status, output, _ = server.close()
    assert (status, json.loads(output)["packets"]) == (0, 0)
