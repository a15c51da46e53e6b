import json
import statistics

import pytest

QUICK = "bench ppo-wide run.steps=8192"


def by_name(output):
    return {result["name"]: result for result in output["results"]}


def test_reports_named_figures_and_leaves_nothing_behind(rollick, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(rollick.folder))
    results = by_name(rollick.json(f"{QUICK} --threads 2 --repeats 3"))
    rate = results["ppo-wide"]
    assert (rate["unit"], len(rate["samples"]), rate["value"]) == ("steps/s", 3, statistics.median(rate["samples"]))
    assert rate["value"] * results["ppo-wide/time"]["value"] == pytest.approx(8192)
    assert results["ppo-wide/arithmetic"]["value"] * 1e9 / rate["value"] == pytest.approx(227e3, rel=0.01)
    assert not any(rollick.folder.iterdir())


def test_compare_repeats_the_files_benchmarks_and_flags_what_changed(rollick):
    before = rollick.json("bench cartpole-solve --seed 2 --repeats 1")
    results = by_name(before)
    results["cartpole-solve"].update(value=1e-9, samples=[1e-9])
    results["fma-peak"].update(value=1e-3, samples=[1e-3])
    (rollick.folder / "before.json").write_text(json.dumps(before))
    now = by_name(rollick.json("bench --compare before.json --repeats 1"))
    assert {name: result["verdict"] for name, result in now.items()} == {
        "cartpole-solve": "worse",
        "cartpole-solve/steps": "same",
        "fma-peak": "better",
    }
    assert now["cartpole-solve/steps"]["change"] == 0
    done = rollick.run("bench --compare before.json --repeats 1 --seed 3")
    assert "<- WORSE" in done.stdout
    assert "measured with other settings" in done.stderr


@pytest.mark.parametrize("text", ["", "[]", '{"results": []}', '{"results": [{"name": 1}]}', "[" * 100_000], ids=len)
def test_compare_refuses_another_kind_of_file(rollick, text):
    (rollick.folder / "before.json").write_text(text)
    assert "is not the output of" in rollick.refuses("bench --compare before.json")
