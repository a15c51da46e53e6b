"""A folder that is ready to upload to the Hugging Face Hub."""

import json
import re
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from rollick._arguments import EnvLike, resolve_env
from rollick._errors import InputError, write_failure
from rollick._evaluation import Evaluation, evaluate
from rollick._hub import POLICY_NAME
from rollick._policy import Policy

VIDEO_NAME = "replay.mp4"


def public_name(env: str) -> str:
    """Without the folders and modules of the user's machine."""
    name = re.split(r"[:\\]", env)[-1]
    return re.sub(r"[^\w./-]", "_", name if re.fullmatch(r"\w+/[\w-]+-v\d+", name) else name.rpartition("/")[2])


def model_card(algorithm: str, env: str, steps: int, result: Evaluation, has_video: bool) -> str:
    score = f"{result.mean_return:.2f} +/- {result.std_return:.2f}"
    results = {
        "task": {"type": "reinforcement-learning", "name": "reinforcement-learning"},
        "dataset": {"name": env, "type": env},
        "metrics": [{"type": "mean_reward", "name": "mean_reward", "value": score, "verified": False}],
    }
    metadata = {
        "library_name": "rollick",
        "pipeline_tag": "reinforcement-learning",
        "tags": [env, algorithm, "reinforcement-learning", "deep-reinforcement-learning"],
        "model-index": [{"name": algorithm, "results": [results]}],
    }
    yaml = "".join(f"{key}: {json.dumps(value)}\n" for key, value in metadata.items())  # JSON is YAML too.
    video = f" [Watch an episode]({VIDEO_NAME})." if has_video else ""
    return f"""---
{yaml}---

# {algorithm} on {env}

A policy for `{env}`, trained by rollick for {steps:,} steps. Its return is {score}, as the mean and standard
deviation of {result.episodes} episodes with its likeliest actions.{video}

```python
import rollick

policy = rollick.load("hf://OWNER/NAME")
action = policy.act(observation)
```
"""


def write_hub_folder(policy: Policy, out: Path, env: EnvLike) -> list[Path]:
    """The folder appears only once it is whole."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} is not a new or empty folder")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        scratch = tempfile.TemporaryDirectory(dir=out.parent)
    except OSError as error:
        raise write_failure(out, error) from None
    with scratch:
        folder = Path(scratch.name, "whole")
        result = evaluate(policy, env)
        policy.save(folder / POLICY_NAME)
        with suppress(InputError):  # Not every env can be drawn.
            evaluate(policy, env, episodes=1, record=folder / VIDEO_NAME)
        for events in policy.run.glob("events.out.tfevents.*") if policy.run else ():
            shutil.copy(events, folder)
        name = public_name(policy._native.env if env is None else resolve_env(env)[0])
        card = model_card(
            public_name(policy._native.algorithm), name, policy.steps, result, (folder / VIDEO_NAME).exists()
        )
        (folder / "README.md").write_text(card, "utf-8")
        if out.exists():
            out.rmdir()
        folder.rename(out)
    return sorted(out.iterdir())
