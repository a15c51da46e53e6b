"""Metrics, reports and sweeps from Python; what gets printed; and bad arguments."""

import contextlib
import inspect
import io
import tomllib

import numpy as np
import pytest
from user_envs import Orders

import rollick

BRIEF = {"quiet": True, "threads": 1, "horizon": 16}


def test_metrics_are_columns_and_a_report_is_a_page():
    policy = rollick.train("ppo", "cartpole", 1024, envs=16, eval_every=512, **BRIEF)
    with (policy.run / "metrics.jsonl").open("a") as file:
        file.write('{"step": 12')
    metrics = rollick.read_metrics(policy.run)
    assert metrics["step"].tolist() == [256, 512, 768, 1024]
    assert np.isnan(metrics["eval/mean_reward"]).tolist() == [True, False, True, False]
    assert rollick.report(policy) == policy.run / "report.html"
    assert policy.run.name in rollick.report(policy, policy.run, out="both.html").read_text()


@pytest.mark.parametrize("env", ["cartpole", lambda: Orders()])
def test_a_sweep_ranks_settings_quietly_and_goes_on(env, capfd):
    call = {"seeds": 2, "episodes": 5, "steps": 4000, "out": "sweep", "quiet": True, "n_steps": 16}
    result = rollick.sweep("ppo", env, {"learning_rate": [1e-9, 3e-3]}, **call)
    assert capfd.readouterr() == ("", "")
    assert [each["settings"] for each in result.ranking] == [{"ppo.learning_rate": rate} for rate in (3e-3, 1e-9)]
    assert tomllib.loads(result.best_config.read_text())["ppo"]["horizon"] == 16
    assert result.report.exists()
    assert rollick.evaluate(result.best, episodes=20).mean_return > 2
    assert rollick.sweep("ppo", env, {"learning_rate": [1e-9, 3e-3]}, **call).ranking == result.ranking


def test_output_goes_through_sys_stderr_and_quiet_is_quiet(capfd):
    with contextlib.redirect_stderr(io.StringIO()) as printed:
        policy = rollick.train("ppo", "cartpole", 1)
    assert " steps" in printed.getvalue()
    rollick.resume(policy, quiet=True)  # It has nothing left to do, which is otherwise worth a notice.
    rollick.train("ppo", Orders(), 1, verbose=0)
    assert capfd.readouterr() == ("", "")


def test_the_arguments_of_stable_baselines3_work_or_get_a_hint():
    network = {"net_arch": {"pi": [8], "vf": [8]}, "activation_fn": type("ELU", (), {}), "log_std_init": 0}
    policy = rollick.train("ppo", "pendulum", 1, policy_kwargs=network, **BRIEF)
    stored = tomllib.loads((policy.run / "config.toml").read_text())["network"]
    assert (stored["hidden"], stored["activation"], stored["initial_std"]) == ([8], "elu", 1)
    with pytest.raises(rollick.InputError, match="TensorBoard"):
        rollick.train("ppo", "cartpole", tensorboard_log="logs")
    with pytest.raises(rollick.InputError, match="from_sb3"):
        rollick.train("ppo", "cartpole", policy_kwargs={"features_extractor_class": dict})


def calls(policy):
    """Each function, with arguments that are fine."""
    observation = {"observation": [0, 0, 0, 0]}
    return [
        (rollick.train, {"algorithm": "ppo", "env": "cartpole", "steps": 1, **BRIEF}),
        (rollick.resume, {"run": policy, "quiet": True}),
        (rollick.evaluate, {"policy": policy, "episodes": 1}),
        (rollick.compare, {"first": policy, "second": policy, "episodes": 2}),
        (rollick.sweep, {"algorithm": "ppo", "env": "cartpole", "seeds": 1, "episodes": 1, "steps": 1, **BRIEF}),
        (rollick.load, {"path": policy.run}),
        (rollick.read_metrics, {"run": policy}),
        (rollick.deploy.export, {"policy": policy, "out": "out.onnx"}),
        (rollick.deploy.Runner, {"path": policy}),
        (rollick.deploy.Runner(policy).act, observation),
        (rollick.deploy.PolicyCache, {"max_bytes": 1}),
        *((method, observation) for method in (policy.act, policy.predict, policy.value, policy.probabilities)),
        (policy.set_weights, {"weights": {}}),
        (policy.save, {"path": "saved.safetensors"}),
    ]


@pytest.mark.parametrize("odd", [..., -1, 2**70, 1.5, "no\0such", "\udc80", b"x", [[]], {1: 2}], ids=ascii)
def test_no_odd_argument_gives_an_error_other_than_ours(odd):
    policy = rollick.train("ppo", "cartpole", 1, **BRIEF)
    escaped = []
    for function, arguments in calls(policy):
        for name, parameter in inspect.signature(function).parameters.items():
            if parameter.kind is parameter.VAR_KEYWORD or name in ("quiet", "render"):
                continue
            try:
                function(**arguments | {name: odd})
            except (rollick.InputError, rollick.Error):
                pass
            except Exception as error:
                escaped.append(f"{function.__qualname__}({name}): {error!r:.80}")
    assert not escaped, "\n".join(escaped)
