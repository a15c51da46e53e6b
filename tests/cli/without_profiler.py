"""For a build with ROLLICK_PROFILER off. pytest collects this file only when it is named."""

import json
import os
import subprocess
from pathlib import Path


def test_a_run_learns_and_reports_its_rates_but_no_zones(rollick):
    done = rollick.run("train ppo cartpole --seed 1 --out a")
    assert "GFLOP/s" in done.stderr
    assert "Bottleneck" not in done.stderr
    assert "zones" not in json.loads((rollick.folder / "a/profile.json").read_text())
    assert rollick.json("eval a")["mean_return"] >= 475
    assert rollick.json("report a")["report"] == "a/report.html"


def test_a_trace_is_refused(rollick):
    assert "ROLLICK_PROFILER" in rollick.refuses("train ppo cartpole --trace")


def test_the_engine_calls_no_zone_or_counter():
    library = Path(os.environ["ROLLICK_PROGRAM"]).with_name("librollick.so")
    wanted = subprocess.check_output(["nm", "--dynamic", "--undefined-only", "--demangle", library], text=True)
    assert "rollick::ThreadPool" in wanted
    assert "rollick::Zone::" not in wanted
    assert "rollick::profiling::count" not in wanted
