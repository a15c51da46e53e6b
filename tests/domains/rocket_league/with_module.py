"""Rocket League with its module, beside RLGym and a stand-in for RLBot. `scripts/test --optional` runs this."""

import itertools
import json
import os
import shutil
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parents[3]
BUILD = Path(os.environ["ROLLICK_BUILD"])
sys.path += [str(ROOT / "build/rocket-league"), str(ROOT / "bench")]

import rlbot_flatbuffers as flat  # noqa: E402
from rlgym.rocket_league.action_parsers import LookupTableAction  # noqa: E402
from rlgym.rocket_league.obs_builders import DefaultObs  # noqa: E402

from rlbot_server import Server, framed, kickoff, opening, packet_of  # noqa: E402

TABLE = LookupTableAction.make_lookup_table()
TINY = "train ppo rocket-league ppo.envs=4 ppo.horizon=32 ppo.minibatch=64 network.hidden=[16] curriculum.stages=[]"
STORED = ROOT / "tests/fixtures/rocket-league-v1.safetensors"


def trace(actions, *settings):
    """Rewards, the two ends, masks and observations, each [steps + 1, cars, ...]."""
    text = "\n".join(" ".join(map(str, row)) for row in actions)
    done = subprocess.run(
        [BUILD / "tests/rocket_league_trace", *settings], input=text, capture_output=True, text=True, check=True
    )
    rows = np.array([line.split() for line in done.stdout.splitlines()], float).reshape(
        len(actions) + 1, len(actions[0]), -1
    )
    return rows[..., 0], rows[..., 1], rows[..., 2], rows[..., 3:93], rows[..., 93:]


def rlgym_observations(engine, padding=3):
    return np.array(list(DefaultObs(padding).build_obs(engine.agents, engine.state, {}).values()))


@pytest.mark.parametrize("team_size, padding", [(1, 1), (2, 3), (3, 3)])
def test_the_env_plays_as_rlgym_does_for_both_teams(team_size, padding):
    cars = 2 * team_size
    actions = np.random.default_rng(team_size).integers(0, 90, (30, cars))
    actions[:14] = 18  # Straight on with boost, over a pad.
    *_, seen = trace(actions, "env.start=kickoff", f"env.team_size={team_size}", f"env.padding={padding}")
    engine = next(
        engine
        for engine in (kickoff(team_size, seed) for seed in range(1000))
        if np.allclose(rlgym_observations(engine, padding), seen[0], atol=1e-3)
    )
    for row, ours in zip(actions, seen[1:], strict=True):
        engine.step(
            {agent: np.tile(TABLE[action], (8, 1)) for agent, action in zip(engine.agents, row, strict=True)}, {}
        )
        np.testing.assert_allclose(ours, rlgym_observations(engine, padding), atol=0.02)
    assert seen[:, :, 9:43].any() and seen[:, :, 47].any()


def test_rewards_are_their_weighted_terms():
    actions = np.random.default_rng(0).choice([18, 18, 16, 12, 20, 53], (300, 4))
    both = ("env.team_size=2", "env.start=kickoff", "env.no_touch_seconds=0", "env.rewards.goal=0")
    *_, seen = trace(actions, *both)
    ball, ball_velocity, own = seen[1:, :, :3], seen[1:, :, 3:6], seen[1:, :, 52:72]

    def along(vector, way):
        return (vector * way).sum(-1) / np.linalg.norm(way, axis=-1)

    driving = own[..., 16] == 0
    terms = {
        "speed_to_ball": along(own[..., 9:12], ball - own[..., :3]) * driving,
        "facing": along(own[..., 3:6], ball - own[..., :3]) * driving,
        "ball_to_goal": along(ball_velocity, [0, 5300, 320] - 2300 * ball) * 2300 / 6000,
        "boost": np.sqrt(own[..., 15]) * driving,
        "air": (1 - own[..., 17]) * driving,
    }
    for name, term in terms.items():
        np.testing.assert_allclose(trace(actions, *both, f"env.rewards.{name}=2")[0][1:], 2 * term, atol=1e-4)
    means = terms["facing"].reshape(-1, 2, 2).mean(-1).repeat(2, -1)
    np.testing.assert_allclose(
        trace(actions, *both, "env.rewards.facing=1", "env.zero_sum=[facing]", "env.team_spirit=0.25")[0][1:],
        0.75 * terms["facing"] + 0.25 * means - means[:, ::-1],
        atol=1e-4,
    )


def test_limits_end_episodes_and_masks_follow_the_car():
    idle = np.full((40, 2), 8)
    _, terminated, truncated, masks, _ = trace(idle, "env.start=kickoff", "env.no_touch_seconds=1")
    assert (np.flatnonzero(truncated[:, 0]).tolist(), terminated.any()) == ([15, 30], False)
    assert np.flatnonzero(trace(idle, "env.max_steps=25")[2][:, 1]).tolist() == [25]
    np.testing.assert_equal(masks[0, 0] > 0, (np.arange(90) < 24) | (TABLE[:, 5] > 0))
    *_, masks, seen = trace(np.random.default_rng(0).integers(0, 90, (300, 2)), "env.start=kickoff")
    empty, spent = seen[..., 67] == 0, (seen[..., 47] > 0) & (seen[..., 69] == 0) & (seen[..., 60] > 0)
    assert empty.any() and not masks[empty][:, TABLE[:, 6] > 0].any()
    assert spent.any() and not masks[spent][:, TABLE[:, 5] > 0].any()


@pytest.mark.parametrize("settings", ["", "env.team_size=3 env.observation=entities"])
def test_it_passes_the_conformance_checks(rollick, settings):
    assert rollick.json(f"check rocket-league env.max_steps=100 env.tick_skip=2 {settings}")["passed"]


def test_threads_do_not_change_a_run_and_it_resumes(rollick):
    task = f"{TINY} env.team_size=2 env.padding=3 env.max_steps=40"
    task += " network.architecture=attention network.width=16 selfplay.every=500"
    for threads in (1, 2):
        rollick.run(f"{task} --steps 2000 --threads {threads} --out run{threads}")
    assert len({(rollick.folder / f"run{threads}/policy.safetensors").read_bytes() for threads in (1, 2)}) == 1
    assert "episodes start anew" in rollick.run("resume run1 --steps 3000").stderr
    assert {"reward/goal", "reward_size/touch", "selfplay/rating"} <= rollick.metrics("run1")[-1].keys()


def test_init_keeps_a_bots_interface(rollick):
    rollick.run(f"{TINY} env.tick_skip=4 env.observation=default --steps 1 --out first")
    rollick.run(f"{TINY} --init first --steps 1 --out second")
    assert tomllib.loads((rollick.folder / "second/config.toml").read_text())["env"]["tick_skip"] == 4


def test_the_small_preset_learns_to_reach_the_ball(rollick):
    rollick.run("train ppo rocket-league --steps 700k --out run")
    rows = rollick.metrics("run")
    assert (rows[0]["curriculum/stage"], rows[-1]["curriculum/stage"]) == (1, 2)
    assert "reward/goal" not in rows[0] and "reward/goal" in rows[-1]
    ours, theirs = rollick.json("match rocket-league run random env.max_steps=200 --games 50")["touched"]
    assert ours > 0.7 > 0.3 > theirs


def test_the_full_preset_starts(rollick):
    assert rollick.json("train ppo rocket-league --config rocket-league-full ppo.epochs=1 --steps 1")["steps"] > 45_000


def test_a_stored_policy_outscores_a_random_one_from_either_seat(rollick):
    result = rollick.json(f"match rocket-league {STORED} random --games 40")
    assert result["wins"] > 30 and result["goals"][0] == result["wins"] / 40
    assert rollick.json(f"match rocket-league random {STORED} --games 40 --threads 1")["losses"] > 30
    assert rollick.json(f"match rocket-league {STORED} random env.goal_ends=false --games 8")["goals"][0] > 1


def test_a_replay_plays_in_a_browser(rollick):
    rollick.run(f"eval {STORED} env.max_steps=60 --episodes 2 --record shown/replay.html")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(
            executable_path=shutil.which("chromium") or shutil.which("chromium-browser")
        ).new_page()
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        page.goto((rollick.folder / "shown/replay.html").as_uri())
        page.wait_for_function("frame.valueAsNumber > 1")
        first = page.locator("canvas").screenshot()
        page.wait_for_function("episode.selectedIndex === 1")
        assert page.locator("canvas").screenshot() != first
    assert errors == []


def test_bad_requests_are_refused(rollick):
    meshes = shutil.copytree(
        ROOT / "build/rocket-league/rlgym/rocket_league/sim/collision_meshes", rollick.folder / "cut"
    )
    (meshes / "soccar/mesh_3.cmf").write_bytes((meshes / "soccar/mesh_3.cmf").read_bytes()[:100])
    rollick.run(f"{TINY} env.tick_skip=4 --steps 1 --out quick")
    for words, expected in (
        (f"{TINY} env.meshes=absent", "pip install"),
        (f"{TINY} env.meshes=cut", "damaged"),
        (f"{TINY} env.action_delay=9", "more than env.tick_skip"),
        (f"{TINY} env.rewards.tuch=1", "env.rewards.touch"),
        (f"{TINY} env.zero_sum=[tuch]", "did you mean 'touch'"),
        (f"{TINY} env.start=corner", "kickoff"),
        (f"match rocket-league quick {STORED}", "one env.tick_skip"),
        ("match rocket-league quick greedy", "a RUN or random"),
        ("eval quick --record a.gif", ".html"),
    ):
        assert expected in rollick.refuses(words)


def test_an_outside_project_adds_a_term_an_observation_and_a_start(rollick, tmp_path):
    for command in (
        ["cmake", "--install", BUILD, "--prefix", "prefix"],
        [
            "cmake",
            "-S",
            ROOT / "examples/rocket_league",
            "-B",
            "built",
            "-GNinja",
            f"-DCMAKE_PREFIX_PATH={tmp_path}/prefix",
        ],
        ["cmake", "--build", "built"],
        ["env", f"PYTHONPATH={ROOT}/build/rocket-league", "built/striker", "train", "run"],
    ):
        subprocess.run(command, cwd=tmp_path, check=True)
    hits = [row["reward/hard_hit"] for row in rollick.metrics("run")]
    assert np.mean(hits[-10:]) > 5 * np.mean(hits[:10])
    assert "has not registered" in rollick.refuses("bot run")
    server = Server([tmp_path / "built/striker", "bot", tmp_path / "run"])
    server.send(*opening([0]), packet_of(kickoff(1, 0), 1))
    assert [type(server.receive()), type(server.receive())] == [flat.InitComplete, flat.PlayerInput]
    assert server.close()[0] == 0


def bot(rollick, run, players, order=(0, 1, 2)):
    server = Server(rollick.arguments(f"bot {run} --log log.jsonl --json"), cwd=rollick.folder)
    assert (server.settings.agent_id, server.settings.close_between_matches) == ("test/bot", True)
    server.send(*(opening(players)[index] for index in order))
    assert isinstance(server.receive(), flat.InitComplete)
    return server


def decisions(rollick):
    return [json.loads(line) for line in (rollick.folder / "log.jsonl").read_text().splitlines()]


def play(server, engine, players, ticks, skipped=lambda frame: False):
    """Yields each frame once the bot has answered it. The cars that it does not drive stand still."""
    controls = {agent: np.zeros((1, 8)) for agent in engine.agents}
    for frame in range(ticks):
        if not skipped(frame):
            server.send(packet_of(engine, frame))
            for _ in players:
                player, row = server.receive_controls()
                controls[engine.agents[player]] = row
        yield frame, controls
        engine.step(controls, {})


@pytest.mark.parametrize("delay", [1, 5])
def test_the_bot_sees_what_rlgym_sees_and_keeps_its_timing(rollick, delay):
    rollick.run(
        f"{TINY} env.observation=default env.padding=3 env.tick_skip=6 env.action_delay={delay} --steps 1 --out run"
    )
    engine, players = kickoff(2, 1), range(4)
    server = bot(rollick, "run", players)
    expected, sent = [], []
    for frame, controls in play(server, engine, players, 1200):
        sent.append(np.concatenate(list(controls.values())))
        if frame % 6 == 0:
            expected.append(rlgym_observations(engine))
    server.send(flat.DisconnectSignal())
    status, output, _ = server.close()
    assert (status, json.loads(output)["decisions"]) == (0, 800)
    seen = np.reshape([row["observation"] for row in decisions(rollick)], np.shape(expected))
    wrong = ~np.isclose(seen, expected, atol=2e-3)
    # A packet does not say whether a jumping car's wheels still touch, which shows in on_ground and can_flip.
    guessed = [50, 51, *range(69, 172, 20)]
    assert not np.delete(wrong, guessed, axis=-1).any(), np.argwhere(wrong)[:20]
    assert wrong[..., guessed].mean() < 0.01
    assert seen[..., 9:43].any() and seen[..., 44].any() and seen[..., 47].any()
    chosen = TABLE[[row["action"] for row in decisions(rollick)]].reshape(-1, 4, 8).repeat(6, axis=0)
    np.testing.assert_equal(sent[delay - 1 :], chosen[: len(sent) - delay + 1])


def test_a_trained_bot_scores_through_the_socket_despite_skipped_ticks(rollick):
    for player in (0, 1):
        engine, random = kickoff(1, player), np.random.default_rng(0)
        server = bot(rollick, STORED, [player])
        for _ in play(server, engine, [player], 120 * 60, lambda _, random=random: random.random() < 0.2):
            if engine.state.goal_scored:
                break
        assert (engine.state.scoring_team, server.close()[0]) == (player, 0)


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_the_bot_takes_any_handshake_split_frames_and_unknown_messages(rollick, order):
    server, engine = bot(rollick, STORED, [1], order), kickoff(3, 0)
    pings = (flat.CorePacket(kind(0)).pack() for kind in (flat.PingRequest, flat.PingResponse))
    unknown = [a if a == b else 99 for a, b in zip(*pings, strict=True)]  # They differ only in their tags.
    server.send(flat.MatchComm(content=b"hello"), flat.BallPrediction(), bytes(unknown), flat.PingRequest(2**40))
    assert server.receive().cookie == 2**40
    data = framed(packet_of(engine, 7))
    for part in (data[:1], data[1:2], data[2:100], data[100:]):
        server.socket.sendall(part)
        time.sleep(0.01)
    player, controls = server.receive_controls()
    assert player == 1 and controls.any()
    server.send(
        packet_of(engine, 8, flat.MatchPhase.GoalScored),
        flat.GamePacket(match_info=flat.MatchInfo(match_phase=flat.MatchPhase.Active)),
    )
    assert not server.receive_controls()[1].any() and not server.receive_controls()[1].any()
    server.socket.sendall(data[:50])
    assert server.close()[0] == 0


def test_a_damaged_packet_or_a_wrong_id_ends_the_bot_with_a_reason(rollick):
    whole, random, statuses = flat.CorePacket(packet_of(kickoff(1, 0), 1)).pack(), np.random.default_rng(0), set()
    for size in range(0, 400, 10):
        server = bot(rollick, STORED, [0])
        spoilt = np.frombuffer(whole, np.uint8).copy()
        spoilt[random.integers(0, len(whole), 4)] = random.integers(0, 256, 4)
        server.send(spoilt.tobytes() if size % 40 else whole[:size])
        status, _, errors = server.close()
        assert errors.startswith("error: ") == (status != 0)
        statuses.add(status)
    assert 1 in statuses and statuses <= {0, 1, 2}
    server = Server(rollick.arguments(f"bot {STORED}"))
    server.send(*opening([]))
    assert "no car for the agent id 'test/bot'" in server.close()[2]
    server = Server(rollick.arguments(f"bot {STORED}"))
    server.send(*opening([0])[:2])  # For an id that it does not know, RLBot sends no team at all.
    assert server.bot.wait(60) == 2
    assert "no car for the agent id 'test/bot'" in server.close()[2]


def test_the_bots_folder_runs_without_the_module(rollick, tmp_path):
    (tmp_path / "bare").mkdir()
    for path in (BUILD / "rollick", *BUILD.glob("librollick.so*"), *BUILD.glob("librollick_runtime.so*")):
        shutil.copy(path, tmp_path / "bare")
    rollick.launcher = ("env", f"LD_LIBRARY_PATH={tmp_path}/bare", f"{tmp_path}/bare/rollick")
    assert "scripts/build-rocket-league" in rollick.refuses(TINY)
    rollick.run(f"bot {STORED} --out", "my bot")
    assert "not a new or empty folder" in rollick.refuses(f"bot {STORED} --out", "my bot")
    settings = tomllib.loads((tmp_path / "my bot/bot.toml").read_text())["settings"]
    assert (settings["agent_id"], settings["run_command"]) == ("rollick/my bot", "rollick bot policy.safetensors")
    server = Server([*rollick.launcher[:2], "sh", "-c", settings["run_command_linux"]], cwd=tmp_path / "my bot")
    server.send(*opening([0]))
    assert isinstance(server.receive(), flat.InitComplete)
    assert server.close()[0] == 0
