"""Trackers and the Hub, through their real clients. Nothing leaves this machine."""

import http.server
import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import yaml

import rollick

OFFLINE = {
    "WANDB_MODE": "offline",
    "WANDB_ERROR_REPORTING": "false",
    "MLFLOW_TRACKING_URI": "sqlite:///mlflow.db",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_XET": "1",
    "DO_NOT_TRACK": "1",
    "NO_PROXY": "127.0.0.1",
}
TRAIN = (
    "policy = rollick.train('ppo', 'cartpole', 768, envs=16, horizon=16, gamma=0.9, out='run', quiet=True, track={!r})"
)


def run_python(program, **variables):
    """The clients read their settings once, so each test has a process, and a home, of its own."""
    kept = {
        name: value for name, value in os.environ.items() if not name.startswith(("WANDB_", "MLFLOW_", "HF_", "XDG_"))
    }
    done = subprocess.run(
        [sys.executable, "-c", f"import json, rollick\n{program}"],
        env=kept | OFFLINE | {"HOME": str(Path.cwd())} | variables,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return done


def test_wandb_gets_the_options_the_metrics_and_the_policy():
    assert "tracking by" not in run_python(TRAIN.format("wandb")).stderr
    [log] = Path("wandb").glob("offline-run-*/*.wandb")
    assert json.loads(Path("run/wandb.json").read_text())["id"] in log.name
    records = log.read_bytes()
    assert b"ppo.gamma" in records
    assert records.count(b"time/fps") >= 3
    assert b"policy.safetensors" in records


def test_mlflow_gets_them_too_and_a_resumed_run_goes_on_in_its_record():
    done = run_python(f"""{TRAIN.format("mlflow")}
rollick.resume(policy, steps=1024, quiet=True, track="mlflow")
import mlflow
client = mlflow.MlflowClient()
[run] = client.search_runs(["0"])
steps = sorted(metric.step for metric in client.get_metric_history(run.info.run_id, "time/fps"))
kept = rollick.load(client.download_artifacts(run.info.run_id, "policy.safetensors"))
print(json.dumps([run.info.status, run.data.params["ppo.gamma"], steps, kept.steps]))
""")
    assert json.loads(done.stdout) == ["FINISHED", "0.9", [256, 512, 768, 1024], 1024]


def test_a_tracker_that_fails_does_not_end_the_training():
    done = run_python(TRAIN.format("mlflow") + "\nprint(policy.steps)", MLFLOW_TRACKING_URI="no-such-store://here")
    assert done.stdout == "768\n"
    assert done.stderr.count("tracking by mlflow has stopped") == 1
    with pytest.raises(rollick.InputError, match="wandb"):
        rollick.train("ppo", "cartpole", track="wanb")


@pytest.fixture
def hub():
    """Serves the folder "hub" as the repository owner/pole."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            file = Path("hub", self.path.removeprefix("/owner/pole/resolve/main/").lstrip("/"))
            body = file.read_bytes() if file.is_file() else b""
            self.send_response(200 if body else 404)
            headers = (
                {"ETag": f'"{len(body)}"', "X-Repo-Commit": "1" * 40} if body else {"X-Error-Code": "RepoNotFound"}
            )
            for name, value in (headers | {"Content-Length": len(body)}).items():
                self.send_header(name, value)
            self.end_headers()
            return body

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_an_exported_folder_has_a_model_card_and_loads_from_the_hub(hub, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    policy = rollick.train("ppo", "CartPole-v1", 1, quiet=True)
    files = rollick.deploy.export(policy, "hub", format="huggingface").files
    assert {"README.md", "policy.safetensors", "replay.mp4"} < {file.name for file in files}
    card = yaml.safe_load(Path("hub/README.md").read_text().split("---")[1])
    [result] = card["model-index"][0]["results"]
    assert result["dataset"]["name"] == "CartPole-v1"
    assert float(result["metrics"][0]["value"].split()[0]) == pytest.approx(
        rollick.evaluate(policy).mean_return, abs=0.01
    )
    with pytest.raises(rollick.InputError, match="not a new or empty folder"):
        rollick.deploy.export(policy, "hub", format="huggingface")
    program = """
import huggingface_hub
assert huggingface_hub.ModelCard.load("hub/README.md").data.eval_results[0].metric_type == "mean_reward"
print(rollick.load("hf://owner/pole").value([0, 0, 0, 0], step=0))
try:
    rollick.load("hf://owner/other")
except rollick.InputError as error:
    print(error)
"""
    value, refusal = run_python(program, HF_ENDPOINT=hub).stdout.splitlines()
    assert np.isclose(float(value), policy.value([0, 0, 0, 0], step=0))
    assert refusal.startswith("cannot get policy.safetensors of owner/other")
