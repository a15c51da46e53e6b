from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import rollick
from rollick import deploy

FIXTURES = Path(__file__).parents[1] / "fixtures"


def test_threads_get_the_policys_actions_from_a_runner_a_batcher_and_a_cache():
    observations = np.random.default_rng(0).normal(0, 0.1, (400, 4)).astype(np.float32)
    expected = rollick.load(FIXTURES / "run-v1").act(observations).tolist()
    runner, cache = deploy.Runner(FIXTURES / "run-v1"), deploy.PolicyCache(10**7)
    batcher = deploy.Batcher(runner)
    with ThreadPoolExecutor(4) as threads:
        for act in (runner.act, batcher.act, lambda observation: cache.get(FIXTURES / "run-v1").act(observation)):
            assert list(threads.map(act, observations)) == expected
    assert runner.latency().calls == batcher.statistics().latency.calls == 400
    assert cache.statistics().hit_rate >= 0.99
    assert cache.statistics().bytes == runner.bytes
    for other in (
        observations.tolist(),
        observations.astype(">f4"),
        np.asfortranarray(observations),
        np.float64(observations),
    ):
        assert [runner.act(observation) for observation in other] == expected


def test_bad_input_is_refused():
    runner, recurrent = deploy.Runner(FIXTURES / "run-v1"), deploy.Runner(FIXTURES / "layers-run-v1")
    observation = np.zeros(recurrent._layout.observation.size, np.float32)
    for call, message in (
        (lambda: runner.act(np.zeros(3, np.float32)), "observation of size 4"),
        (lambda: runner.act(None), "observation"),
        (lambda: runner.act("abcd"), "not numbers"),
        (lambda: runner.act(np.zeros((2, 4))), "one observation at a time"),
        (lambda: runner.act([0, 0, 0, 0], [0, 0]), "no legal action"),
        (lambda: recurrent.act(observation), "a state of size"),
        (lambda: recurrent.act(observation, state=recurrent.initial_state().tolist()), "initial_state"),
        (lambda: deploy.Runner(FIXTURES / "proof-run-v1"), "actions that its env lists"),
        (lambda: deploy.Runner(FIXTURES / "narde-turns.tsv"), "not a rollick-policy file"),
        (lambda: deploy.Batcher(runner, max_batch=0), "max_batch"),
    ):
        with pytest.raises(rollick.InputError, match=message):
            call()
