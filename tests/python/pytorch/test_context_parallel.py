"""Runs the example that splits a context over ranks. It checks its own result."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

EXAMPLE = Path(__file__).parents[3] / "examples" / "context_parallel.py"


def test_two_cpu_ranks_give_the_unsplit_result(tmp_path):
    store = (tmp_path / "store").as_uri()

    def run(rank):
        place = {"RANK": str(rank), "WORLD_SIZE": "2", "GLOO_SOCKET_IFNAME": "lo"}
        return subprocess.run(
            [sys.executable, EXAMPLE, "--keys=301", f"--init-method={store}"],
            env=os.environ | place,
            capture_output=True,
            text=True,
            timeout=120,
        )

    with ThreadPoolExecutor(2) as pool:
        ranks = list(pool.map(run, range(2)))
    for done, keys in zip(ranks, (151, 150), strict=True):
        assert done.returncode == 0, done.stderr
        assert f"{keys} of 301 keys, and the unsplit result" in done.stdout
