"""The fixtures and settings that all tests share."""

import gc
import os
from unittest import mock

import pytest
from helpers import write
from hypothesis import HealthCheck, settings
from live_server import HALL, Server
from processes import allow_forks

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    return (os.cpu_count() or 1) + 1  # Tests of servers spend much of their time waiting.


def pytest_collection_modifyitems(items):
    for item in items:
        if "serve" in item.fixturenames:
            item.add_marker("slow")


def pytest_collection_finish():
    gc.collect()
    gc.freeze()  # The test modules import PyTorch and much else, which every full collection would go through.


@pytest.fixture(autouse=True, scope="session")
def _starting_quickly():
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Each process would start threads that only take cores from other tests.
    allow_forks()


@pytest.fixture(autouse=True)
def _environment_restored():
    """PyTorch and Dask set variables as they start, and with a changed environment no command could be forked."""
    with mock.patch.dict(os.environ):
        yield


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def serve():
    servers = []

    def start(*words, tick=0.02, **options):
        servers.append(Server(*words, "--tick", tick, **options))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()
        for client in server.clients:
            client.socket.close()


@pytest.fixture
def hall(serve):
    """Starts a server of two rooms and a lamp, whose state folder is `state`."""
    write("hall.emud", HALL)
    return lambda *words, **options: serve("hall.emud", "--state", "state", *words, **options)
