"""Install emurail as a stranger would, and use it from outside the checkout, with its folder read-only."""

import argparse
import json
import os
import re
import socket
import stat
import subprocess
import sys
import tempfile
import tomllib
import urllib.request
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# The controllers that no bundled world names, each with a world that it suits.
TRIALS = [
    ("first", "greedy"),
    ("first", "mappo"),
    ("rescue", "mappo"),
    ("woods1", "xcs"),
    ("woods1", "random"),
]
# What uses the dependencies that no command above does.
LIBRARY = """
import pathlib, pickle, emurail
from emurail.flatland import RailEnv
from emurail.learn.checkpoints import claimed
from emurail.server.accounts import passwords
env = emurail.gym_env("woods1", reward=lambda state: state.rewards)
env.reset()
pickle.loads(pickle.dumps(env)).step(1)
assert emurail.parallel_env("first").reset()[0]
assert passwords.matches("points and signals", passwords.hashed("points and signals"))
with claimed(pathlib.Path("training")):
    pass
"""


def write_sweep():
    Path("sweep.yaml").write_text("worlds: [woods1]\nseeds: [1, 2]\n", "utf-8")
    return "sweep.yaml"


def output_of(*words):
    done = subprocess.run([*map(str, words)], capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode or "Traceback" in done.stderr:
        sys.exit(f"{' '.join(map(str, words))} has failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def package(source):
    """What pip is to be given. The wheel is built from the source archive, which tries that too."""
    if source == "git":
        return f"git+{ROOT.as_uri()}"
    output_of(sys.executable, "-m", "build", "--outdir", "dist", ROOT)
    (file,) = Path("dist").glob("*.whl" if source == "wheel" else "*.tar.gz")
    return file


def lowest_versions():
    """Each dependency, pinned to the least version that the project claims to work with."""
    dependencies = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    return ["{}=={}".format(*re.match(r"([\w-]+)>=([\d.]+)", each).groups()) for each in dependencies]


def files_in(folder):
    return {path: path.stat().st_mtime_ns for path in (folder, *folder.rglob("*"))}


def listed(catalogue, heading):
    return re.findall(r"^  (\S+)", re.search(rf"^{heading}\n((?:  .*\n)*)", catalogue, re.MULTILINE)[1], re.MULTILINE)


def run_everything(emurail):
    catalogue = output_of(emurail, "list")
    worlds = listed(catalogue, "Worlds")
    assert worlds == sorted(path.parent.name for path in ROOT.glob("worlds/*/world.emud"))
    assert listed(catalogue, "Trainings") and listed(catalogue, "Sweeps")
    for world in worlds:
        outcome = json.loads(output_of(emurail, "run", world, "--ticks", 30, "--json", "--save", f"kept/{world}"))
        assert outcome["trials"][0]["tick"]
    for world, controller in TRIALS:
        output_of(emurail, "run", world, "--controller", controller, "--ticks", 30)
    named = " ".join(path.read_text("utf-8") for path in Path("kept").rglob("*.emud"))
    tried = {*re.findall(r"CONTROL (\w+)", named), *(controller for _, controller in TRIALS)}
    assert tried >= set(listed(catalogue, "Controllers")), tried
    output_of(emurail, "run", "kept/junction", "--ticks", 30, "--record", "run.jsonl")
    output_of(emurail, "replay", "run.jsonl", "--html", "run.html")
    output_of(emurail, "show", "first", "--out", "first.png")
    output_of(emurail, "run", "--help")
    output_of(emurail, "sweep", write_sweep(), "--workers", 1)
    output_of(emurail.with_name("python"), "-c", LIBRARY)
    output_of(emurail, "new", "my world")
    Path("my world/world.emud").open("a").close()
    print(f"{len(worlds)} worlds and {len(listed(catalogue, 'Controllers'))} controllers run.")


def serve_the_default(emurail):
    words = [emurail, "serve", "--port", "0", "--web-port", "0", "--tick", "0.05"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8") as server:
        try:
            log = ""
            while not (found := re.search(r"(http://\S+)\n.*telnet (\S+) (\d+)\n", log, re.DOTALL)):
                log += (line := server.stdout.readline())
                assert line, log
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(found[1]) as page:
                assert b"<canvas" in page.read()
            with socket.create_connection((found[2], int(found[3])), timeout=120) as visitor:
                visitor.sendall(b"Ada\r\ndrive lark\r\nquit\r\n")
                assert b"The cab of the Lark" in visitor.makefile("rb").read()
        finally:
            server.terminate()
        log += server.communicate()[0]
    assert server.returncode == 0 and "Traceback" not in log, log
    print("The default world is served.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", choices=["wheel", "archive", "git"], default="wheel", help="git: the last commit")
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--numpy", metavar="VERSION", help="such as 1.26; by default the newest")
    parser.add_argument("--lowest", action="store_true", help="with the least version of every dependency")
    asked = parser.parse_args()
    os.environ.pop("PYTHONPATH", None)
    with tempfile.TemporaryDirectory(prefix="a stranger ") as folder:
        os.chdir(folder)
        os.environ["NUMBA_CACHE_DIR"] = str(Path(folder, "cache"))
        output_of(asked.python, "-m", "venv", "env")
        scripts = Path(folder, "env", "Scripts" if sys.platform == "win32" else "bin")
        pins = lowest_versions() if asked.lowest else [f"numpy=={asked.numpy}.*"] if asked.numpy else []
        output_of(scripts / "python", "-m", "pip", "install", package(asked.source), *pins)
        telling = "import sys, numpy, emurail; print(sys.version.split()[0], numpy.__version__, emurail.__path__[0])"
        python, version, home = output_of(scripts / "python", "-c", telling).strip().split(" ", 2)
        print(f"Installed from {asked.source}, on Python {python} with NumPy {version}.", flush=True)
        before = files_in(Path(home))
        for path in before:
            path.chmod(path.stat().st_mode & ~(stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH))
        serve_the_default(scripts / "emurail")
        run_everything(scripts / "emurail")
        assert files_in(Path(home)) == before  # Root could have written there all the same.
        os.chdir(ROOT)


if __name__ == "__main__":
    main()
