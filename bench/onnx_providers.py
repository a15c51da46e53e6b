"""Times an exported graph on a provider of ONNX Runtime, and holds it to the CPU: onnx_providers.py FILE PROVIDER"""

import json
import statistics
import sys
import time
from pathlib import Path
from types import ModuleType

import numpy as np

# OnnxRunner needs no native code, so a bare package stands in for one that may not be built here.
package = sys.modules["rollick"] = ModuleType("rollick")
package.__path__ = [str(Path(__file__).parents[1] / "python/rollick")]

from rollick._onnx import OnnxRunner  # noqa: E402


def main(path: str, provider: str) -> None:
    runner, reference = OnnxRunner(path, provider), OnnxRunner(path)
    observations = np.random.default_rng(0).normal(0, 0.1, (1024, 4)).astype(np.float32)
    figures = {"agrees with the CPU (%)": 100 * float(np.mean(runner.act(observations) == reference.act(observations)))}
    for rows in (1, 32):
        times = []
        for _ in range(300):
            start = time.perf_counter()
            runner.act(observations[:rows])
            times.append(time.perf_counter() - start)
        figures[f"us at batch {rows}"] = 1e6 * statistics.median(times)
    print(json.dumps(figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
