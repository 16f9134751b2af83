"""How long the command line keeps its user waiting, beside the time that Python takes to import Numba. Needs Linux."""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

EMURAIL = [sys.executable, "-m", "emurail"]
ROUNDS = 7


def seconds(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def serve() -> tuple[float, float]:
    """The seconds until the default world is open, and the server's peak memory in MB after some ticks."""
    with tempfile.TemporaryDirectory() as state:
        command = [*EMURAIL, "serve", "--port", "0", "--tick", "0.005", "--state", state]
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            next(line for line in server.stdout if "telnet" in line)
            ready = time.perf_counter() - start
            time.sleep(2)
            peak = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{server.pid}/status").read_text())
            server.terminate()
            server.communicate()
    return ready, int(peak[1]) * 1024 / 1e6


def main() -> None:
    first, _ = serve()
    warm = [serve() for _ in range(ROUNDS)]
    commands = {
        "import numba": [sys.executable, "-c", "import numba"],
        "--help": [*EMURAIL, "--help"],
        "check junction": [*EMURAIL, "check", "junction"],
    }
    times = {name: statistics.median(seconds(command) for _ in range(ROUNDS)) for name, command in commands.items()}
    times |= {"serve, warm": statistics.median(ready for ready, _ in warm), "serve, first time": first}
    for name, taken in times.items():
        print(f"{name:18} {taken:6.2f} s  {taken / times['import numba']:5.1f} x")
    print(f"serve, warm, peaks at {max(memory for _, memory in warm):.0f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        os.environ["NUMBA_CACHE_DIR"] = cache
        main()
