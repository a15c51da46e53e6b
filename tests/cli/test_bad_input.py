"""Bad input gets one line and exit status 2, before any work."""

import resource

import pytest

TRAIN = "train ppo cartpole"


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("", "expected a command"),
        ("trian ppo cartpole", "did you mean 'train'?"),
        ("train ppo", "ENV is required"),
        ("train pop cartpole", "did you mean 'ppo'?"),
        ("train ppo cartpol", "did you mean 'cartpole'?"),
        (f"{TRAIN} --step 5", "did you mean '--steps'?"),
        (f"{TRAIN} --steps", "--steps"),
        (f"{TRAIN} --steps 0", "from 1 to"),
        (f"{TRAIN} --steps 1.5", "whole number"),
        (f"{TRAIN} --seed -1", "at least 0"),
        (f"{TRAIN} --device cude", "did you mean 'cuda'?"),
        (f"{TRAIN} --device cuda:x", "cuda:0, cuda:1"),
        (f"{TRAIN} --device cuda:99", "cuda:99"),
        (f"{TRAIN} --device cpu placement.learning=torch-cpu", "set one of them to auto"),
        (f"{TRAIN} run.precision=fp8", "run.precision takes"),
        ("tune ppo", "an algorithm and an env"),
        ("tune q-learning lake", "nothing to place"),
        (f"{TRAIN} --threads 1e6", "from 0 to 1,024"),
        (f"{TRAIN} ppo.env=4", "did you mean 'ppo.envs'?"),
        (f"{TRAIN} learnin_rate=1e-3", "did you mean 'learning_rate'?"),
        (f"{TRAIN} ppo.envs", "expected key=value"),
        (f"{TRAIN} ppo.gamma=nan", "ppo.gamma takes a number from 0 to 1"),
        (f"{TRAIN} ppo.learning_rate=inf", "ppo.learning_rate takes"),
        (f"{TRAIN} --until-return nan", "takes a number"),
        (f"{TRAIN} network.hidden=[64,0]", "network.hidden takes"),
        (f"{TRAIN} network.activation=swirl", "tanh or relu"),
        (f"{TRAIN} ppo.envs=2 ppo.horizon=4 ppo.minibatch=9", "more than the rollout of 8 rows"),
        (f"{TRAIN} ppo.envs=2 ppo.horizon=256 ppo.shards=3", "each shard needs an env"),
        (f"{TRAIN} ppo.accumulation=1000", "ppo.accumulation"),
        (f"{TRAIN} ppo.envs=1e9 ppo.horizon=1e9", "too large"),
        (f"{TRAIN} network.hidden=[1e6,1e6]", "of memory"),
        (f"{TRAIN} ppo.learning_rate=[1e-3,0] run.episodes=1", "run.schedule_steps"),
        (f"{TRAIN} run.env=pendulum", "the command is for ppo on cartpole"),
        (f"{TRAIN} --config missing.toml", "missing.toml"),
        (f"{TRAIN} --init missing", "missing"),
        (f"{TRAIN} --out /proc/run", "/proc/run"),
        ("train q-learning cartpole", "needs discrete observations, but position of cartpole is real"),
        ("train q-learning frozen-lake env.map=8x9", "did you mean '8x8'?"),
        ("train q-learning lake q.agents=1e8 q.envs=1e8", "of memory"),
        ("sweep ppo cartpole ppo.gama=0.9,0.99", "did you mean 'ppo.gamma'?"),
        ("sweep ppo cartpole ppo.gamma=0.9,2", "ppo.gamma takes"),
        ("sweep ppo cartpole ppo.gamma=0.9,", "ppo.gamma takes"),
        ("sweep ppo cartpole ppo.gamma=0.9..1", "give --samples"),
        ("sweep ppo cartpole ppo.gamma=log:0..1 --samples 3", "both above 0"),
        ("sweep ppo cartpole ppo.gamma=0.9,1 ppo.gamma=0.5", "given twice"),
        ("sweep ppo cartpole ppo.gamma=0..1.01 --samples 1", "ppo.gamma takes"),
        ("sweep ppo cartpole run.seed=1,2", "use --seeds"),
        ("sweep ppo cartpole ppo.gamma=0..1 --samples 100 --seeds 10k", "more than the limit"),
        ("sweep q-learning cartpole q.gamma=0.9,0.99", "needs discrete observations"),
        ("eval missing", "missing"),
        ("eval .", "not a run folder"),
        ("list b", "unexpected argument 'b'"),
        ("eval a --episodes 0", "--episodes"),
        ("resume missing", "missing"),
        ("resume .", "not a run folder"),
        ("bench ppo-wid", "did you mean 'ppo-wide'?"),
    ],
)
def test_is_refused_and_leaves_nothing(rollick, command, expected):
    assert expected in rollick.refuses(command)
    assert not any(rollick.folder.iterdir())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[ppo]\nenvs = 4\nhorizn = 8\n", "c.toml:3: unknown option 'ppo.horizn'; did you mean 'ppo.horizon'?"),
        ("[ppo]\nenvs = 'many'\n", "c.toml:2: ppo.envs takes a whole number"),
        ("[ppo\n", "c.toml:1:"),
        ("version = 3\n", "upgrade rollick"),
    ],
)
def test_a_bad_config_gets_its_line(rollick, text, expected):
    (rollick.folder / "c.toml").write_text(text)
    assert expected in rollick.refuses(f"{TRAIN} --config c.toml")


def test_the_memory_check_respects_the_processs_limit(rollick):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (500_000_000, 500_000_000))

    assert "may use only 500 MB" in rollick.refuses(f"{TRAIN} ppo.envs=100k ppo.horizon=256", preexec_fn=limit)


def test_sizes_that_do_not_divide_train_with_a_notice(rollick):
    sizes = f"{TRAIN} --steps 1 ppo.envs=3 ppo.horizon=7"
    assert "does not divide the rollout of 21 rows" in rollick.run(f"{sizes} ppo.minibatch=5").stderr
    assert "ppo.minibatch is lowered" in rollick.run(sizes).stderr


def test_a_run_is_never_overwritten(rollick, small):
    rollick.run(f"{small} --steps 1 --out a")
    before = rollick.files("a")
    assert "already holds a run" in rollick.refuses(f"{small} --init a --out a")
    assert "cannot make the folder" in rollick.refuses(f"{small} --out a/config.toml")
    assert rollick.files("a") == before


def test_init_refuses_other_spaces_and_another_network(rollick, small):
    rollick.run(f"{small} --steps 1 --out a")
    assert "but cartpole gives" in rollick.refuses(f"{TRAIN} --init a")
    for change in ("network.hidden=[8]", "network.normalize_observations=false"):
        assert "another network" in rollick.refuses(f"train ppo pendulum --init a {change}")


def test_resume_refuses_options_that_would_change_the_run(rollick, small):
    rollick.run(f"{small} --steps 1 --out a")
    assert "cannot change ppo.gamma" in rollick.refuses("resume a ppo.gamma=0.5")
    config = rollick.folder / "a/config.toml"
    config.write_text(config.read_text().replace("horizon = 32", "horizon = 64"))
    assert "ppo.horizon has changed from '32'" in rollick.refuses("resume a --steps 1k")
