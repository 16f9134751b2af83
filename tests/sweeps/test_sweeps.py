"""Sweeps on this machine's processes and on a Dask cluster, which stays on loopback."""

import csv
import json
import os
import re
import shutil
import signal
import statistics
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from helpers import ROOT, command, write

import emurail
from emurail.configs import bundled_configs, description_of, read_config
from emurail.sweeps import dask_cluster
from emurail.sweeps.config import Sweep
from emurail.sweeps.jobs import conditions_of
from emurail.sweeps.results import critical_t, estimate

WOODS = ROOT / "worlds/woods1"
MINE = """
    import os, time
    from pathlib import Path
    import emurail
    from ways import WAY

    HOME, made = Path({home!r}), []

    class Walker(emurail.Controller):
        def __init__(self, mood="calm"):
            self.mood, self.is_new = mood, True
            made.append(self)

        def process(self, percept):
            if self.is_new:
                self.is_new = False
                with (HOME / "begun").open("a") as log:
                    print(os.getpid(), file=log)
                while (HOME / "hold").exists() and len((HOME / "begun").read_text().split()) > 2:
                    (HOME / f"held-{{os.getpid()}}").touch()
                    time.sleep(0.02)
                time.sleep(1.05 * (HOME / "hold").exists())
            if self.mood == "cross":
                raise ValueError("no")
            if self.mood == "fatal":
                os._exit(7)
            print("a word from the controller")
            return percept.commands[(WAY * len(made) + percept.random.randrange(3)) % len(percept.commands)]
"""


@pytest.fixture
def study(tmp_path):
    """A sweep of the user's own world and controller. While there is a file `hold`, its third job waits."""
    shutil.copytree(WOODS, "study/wood")
    write("study/mine.py", MINE.format(home=str(tmp_path)))
    write("study/ways.py", "WAY = 1")
    return write("study/s.yaml", "worlds: wood\ncontrollers: [mine.py:Walker, random]\ntrials: 3\nseeds: 4")


def begun():
    return len(Path("begun").read_text().split())


def rows(path):
    return list(csv.DictReader(Path(path).read_text(encoding="utf-8-sig").splitlines()))


def tables(folder):
    return [Path(folder, name).read_bytes() for name in ("results.csv", "summary.csv")]


def until(condition):
    end = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < end
        time.sleep(0.02)
    return found


@pytest.fixture
def held():
    """Starts a sweep, and gives it once a worker is held up, with that worker."""
    started = []

    def start(*words):
        Path("hold").touch()
        words = [sys.executable, "-m", "emurail", "sweep", *map(str, words)]
        started.append(subprocess.Popen(words, stderr=subprocess.PIPE, text=True, start_new_session=True))
        mark = until(lambda: next(Path().glob("held-*"), None))
        return started[-1], psutil.Process(int(mark.name.removeprefix("held-")))

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        host="127.0.0.1",
        protocol="tcp://",
        processes=True,
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        worker_dashboard_address=None,
        scheduler_port=0,
        n_workers=1,
        threads_per_worker=1,
    ) as started:
        yield started.scheduler_address


@pytest.mark.parametrize(("freedom", "t"), [(1, 12.706), (2, 4.303), (4, 2.776), (9, 2.262), (30, 2.042), (999, 1.962)])
def test_students_t_is_that_of_the_tables(freedom, t):
    assert critical_t(freedom) == pytest.approx(t, abs=5e-4)


def test_an_interval_takes_two_values():
    assert estimate([1, 2, 3, 4, 5])["high"] == pytest.approx(4.9632, abs=1e-4)
    assert estimate([3.0]) == {"n": 1, "mean": 3, "std": None, "low": None, "high": None}


def test_a_job_is_the_run_with_the_same_settings_and_the_table_has_its_interval():
    text = """
        worlds: woods1
        set: {limit: [9, 30]}
        trials: 6
        last: 2
        variants: {"=chance": {controller: random}, hasty: {param: {rate: 1}}}
        seeds: [3, 1]
    """
    printed = command("sweep", write("s.yaml", text), "--workers", 1).stdout
    found = rows("sweeps/s/results.csv")
    order = [(limit, name, seed) for limit in ("9", "30") for name in ("'=chance", "hasty") for seed in "31"]
    assert [(row["set.limit"], row["variant"], row["seed"]) for row in found] == order
    words = ["run", "woods1", "--set", "limit=30", "--param", "rate=1", "--seed", 18, "--trials", 6, "--json"]
    trials = json.loads(command(*words).stdout)["trials"]
    assert float(found[6]["steps"]) == statistics.fmean(trial["metrics"]["steps"] for trial in trials[-2:])
    first, second = (float(row["steps"]) for row in found[4:6])
    mean, margin = re.search(r"30 +=chance +2 +(\S+) ± (\S+)", printed).groups()
    assert float(mean) == pytest.approx((first + second) / 2, abs=0.5)
    assert float(margin) == pytest.approx(12.706 * abs(first - second) / 2, abs=0.5)


def test_a_sweep_extends_and_does_again_only_what_has_changed(study):
    def jobs_done(*overrides, config=study, **options):
        totals = {}
        results = emurail.sweep(
            config, overrides, workers=1, progress=lambda stage, _, total: totals.update({stage: total}), **options
        )
        return totals["Running"], len(results.jobs)

    assert jobs_done() == (8, 8)
    before = tables("sweeps/s")
    assert jobs_done("seeds=5") == (2, 10)
    assert jobs_done("set.limit=2", "seeds=1") == (2, 2)
    write("study/ways.py", "WAY = 22")
    assert jobs_done() == (4, 8)
    assert tables("sweeps/s") != before
    write("study/ways.py", "WAY = 1")
    assert jobs_done(config=Path(shutil.copytree("study", "moved"), "s.yaml")) == (0, 8)
    assert tables("sweeps/s") == before
    write("study/wood/more.emud", "# A remark.")
    assert jobs_done("seeds=1") == (2, 2)
    assert jobs_done("seeds=1", fresh=True) == (2, 2)


def test_controllers_in_two_folders_each_get_the_modules_beside_them(study):
    write(Path(shutil.copytree("study", "other"), "ways.py"), "WAY = 5")
    both = emurail.sweep(study, ["controllers=[study/mine.py:Walker, other/mine.py:Walker]"], workers=1)
    first, second = (row["metrics"] for row in both.summary)
    assert first != second
    assert "ways" not in sys.modules


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_sweep_that_is_stopped_leaves_no_worker_and_resumes(study, held, number):
    process, _ = held(study, "--workers", 1)
    family = psutil.Process(process.pid).children(recursive=True)
    with pytest.raises(emurail.EmurailError, match="another sweep is at work"):
        emurail.sweep(study)
    (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
    assert process.communicate(timeout=60)[1].replace("a word from the controller\n", "") == "8 jobs.\n"
    until(lambda: not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in family))
    Path("hold").unlink()
    with Path("sweeps/s/finished.jsonl").open("a") as ledger:
        ledger.write('{"key": "cut sh')
    assert len(emurail.sweep(study, workers=1).jobs) == 8
    assert begun() == 4 + 1
    assert len(emurail.sweep(study, workers=1).jobs) == 8
    assert begun() == 4 + 1


@pytest.mark.parametrize("where", ["here", "on a cluster"])
def test_the_results_are_the_same_after_the_loss_of_a_worker_and_of_the_users_files(study, held, where, request):
    emurail.sweep(study, out="calm", workers=2)
    Path("begun").unlink()
    words = ["--workers", 1] if where == "here" else ["--cluster", request.getfixturevalue("cluster")]
    process, worker = held(study, *words)
    assert worker in psutil.Process().children(recursive=True)
    shutil.rmtree("study")  # As on a machine that never had them.
    worker.kill()
    Path("hold").unlink()
    process.communicate(timeout=120)
    assert process.returncode == 0
    assert tables("sweeps/s") == tables("calm")


def test_jobs_that_keep_failing_are_named_and_the_rest_finish(study):
    moods = ["controllers=study/mine.py:Walker", "param.mood=[cross, fatal, calm]", "seeds=1"]
    done = command("sweep", study, *moods, "--workers", 1, "--json")
    assert done.returncode == 1
    assert re.search(r"param.mood=cross, seed 0: .*ValueError: no \(.*study/mine.py:\d+\)", done.stderr)
    assert "param.mood=fatal, seed 0: its worker exited with 7" in done.stderr
    report = json.loads(done.stdout)
    assert report["jobs"][0]["condition"]["param.mood"] == "calm"
    assert (len(report["failed"]), len(rows("sweeps/s/results.csv"))) == (2, 1)


def test_a_worker_that_has_not_been_asked_for_its_version_refuses_work_for_another(cluster, monkeypatch):
    monkeypatch.setattr(dask_cluster, "own_version", lambda: "99")
    with closing(dask_cluster.Cluster(cluster, print)) as crew, pytest.raises(emurail.EmurailError, match="emurail 99"):
        crew.submit([])
        until(crew.collect)


@pytest.mark.filterwarnings("error:Sending large graph")
def test_large_files_go_to_a_cluster_without_a_warning(cluster):
    Path("large").write_bytes(bytes(11 * 2**20))
    assert emurail.sweep({"worlds": "woods1", "seeds": 1, "files": ["large"]}, cluster=cluster).jobs


def test_a_script_without_a_guard_is_told_so():
    script = write("bare.py", "import emurail\nemurail.sweep({'worlds': 'woods1'}, workers=1)")
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=120)
    assert '__name__ == "__main__"' in done.stderr.splitlines()[-1]


def test_without_dask_it_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(emurail.EmurailError, match=r"pip install '.\[cluster\]'"):
        emurail.sweep({"worlds": "woods1"}, cluster="")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("worlds:\n- woods1\n- wumpos", "s.yaml:3: world: wumpos: there is no such file, folder or bundled world. Did"),
        ("worlds: woods1\ncontrollers: [random, qlerning]", "woods1, qlerning: no controller is registered as"),
        ("worlds: woods1\ncontrollers: gone.py:X", "gone.py: there is no such file"),
        ("worlds: wumpus\nset: {pit: [0, 1]}", "set.pit=0: --set pit: this world has no such setting. Did you mean"),
        ("worlds: woods1\ncontrollers: [random, mappo]", "no policy is bundled for this world"),
        ("worlds: woods1\nparam: {rat: 1}", "has no parameter rat. Did you mean rate?"),
        ("worlds: woods1\nvariants:\n  a: {trails: 2}", "s.yaml:3: there is no setting called trails. Did you mean"),
        ("worlds: woods1\nticks: [1, 2]\nvariants:\n  a: {ticks: 2}", "s.yaml:4: the variant a sets ticks"),
        ("worlds: [woods1, woods1]", "s.yaml:1: woods1 is listed twice"),
        ("worlds: woods1\nmetrics: stepz", "no world here has a metric stepz. Did you mean steps?"),
        ("worlds: woods1\nseeds: 0", "s.yaml: there are no seeds"),
        ("worlds: [woods1, maze4]\nseeds: 1e9", "2,000,000,000 jobs, and a sweep has at most 100,000"),
        ("worlds: woods1\nset: {seed: [1, 2]}", "set.seed would do nothing"),
        ("train: rescue\nset: {trees: [0, 8]}", "set.trees would do nothing, as the curriculum has trees too"),
        ("seeds: 2", "there is nothing to run"),
        ("train: t.yaml\nmetrics: [gold, dide]", "no world here has a metric dide. Did you mean died?"),
        ("train: rescue\nworlds: junction\nvariants: {a: {curriculum: , set: }}", "a compiled batch cannot run"),
        ("train: rescue\noverrides: {curriculum: , agents: rescuer-1}", "is one of a team"),
        ("train: gone.yaml", "s.yaml:1: train: "),
        ("train: t.yaml\noverrides:\n  frame: 1", "s.yaml:3: there is no setting called frame. Did you mean frames?"),
        ("train: t.yaml\noverrides: {seed: [1, 2]}", "s.yaml:2: a sweep gives each training its seed"),
        ("train: t.yaml\nvariants: {a: {curriculum.pit: [0, 1]}}", "t.yaml, a: --set pit: this world has no such"),
    ],
)
def test_a_mistake_is_found_before_any_work(text, message):
    write("t.yaml", "world: wumpus")
    with pytest.raises(emurail.EmurailError, match=re.escape(message)):
        emurail.sweep(write("s.yaml", text))
    assert not Path("sweeps").exists()


def test_a_device_that_is_not_there_is_found_before_any_work():
    pytest.importorskip("torch")
    write("t.yaml", "world: wumpus")
    with pytest.raises(emurail.EmurailError, match="no device called gpu"):
        emurail.sweep(write("s.yaml", "train: t.yaml\noverrides: {device: [cpu, gpu]}"))
    assert not Path("sweeps").exists()


def test_a_folder_of_other_files_is_left_alone():
    write("mine/results.csv", "precious")
    with pytest.raises(emurail.EmurailError, match="is not the folder of a sweep"):
        emurail.sweep({"worlds": "woods1"}, out="mine", fresh=True)
    assert [path.read_text() for path in Path("mine").iterdir()] == ["precious"]


def test_what_a_file_manager_leaves_neither_takes_a_folder_nor_changes_a_job():
    write("out/.DS_Store", "")
    write("data/table.txt", "1")
    settings, news = {"worlds": "woods1", "seeds": 1, "files": ["data"]}, []
    emurail.sweep(settings, out="out", workers=1)
    write("data/Thumbs.db", "")
    emurail.sweep(settings, out="out", workers=1, tell=news.append)
    assert news == ["1 job, of which 1 finished before."]


MANUAL = re.findall(r"```yaml\n(.*?)```", (WOODS.parents[1] / "docs/sweeps.md").read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("source", [*bundled_configs("sweeps"), *range(len(MANUAL))])
def test_the_bundled_sweeps_and_those_of_the_manual_have_something_to_compare(source):
    if isinstance(source, str):
        assert description_of(bundled_configs("sweeps")[source])
    else:
        source = write("s.yaml", MANUAL[source])
    conditions = conditions_of(read_config(Sweep, source, shelf="sweeps"))
    assert len({each.identity for each in conditions}) == len(conditions) > 1


def test_trainings_give_the_same_policies_here_and_on_a_cluster(cluster):
    pytest.importorskip("torch")
    shutil.copytree(WOODS, "study/wood")
    write("study/t.yaml", "world: wood\nframes: 200\nworlds: 2\nlayers: 8\nepisodes: 4\ncurriculum: {limit: [9, 20]}")
    study = write("study/s.yaml", "train: t.yaml\nvariants: {gradual: , sudden: {curriculum: {}}}\nseeds: [4]")
    here, there = emurail.sweep(study, out="here", workers=1), emurail.sweep(study, out="there", cluster=cluster)
    assert (here.failed, there.failed) == ([], [])
    assert tables("here") == tables("there")
    folders = [row["folder"] for row in rows("there/results.csv")]
    for name in ("policy.safetensors", "settings.yaml"):
        gradual, sudden = (Path("there", folder, name).read_bytes() for folder in folders)
        assert gradual == Path("here", folders[0], name).read_bytes() != sudden
    assert "seed: 4\n" in Path("there", folders[0], "settings.yaml").read_text()
    assert Path("there", folders[0], "curve.png").read_bytes().startswith(b"\x89PNG")
