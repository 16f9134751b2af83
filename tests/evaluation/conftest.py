import os

import pytest
from chat_server import ChatServer

from emurail.evaluation import chat_client


@pytest.fixture
def server():
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):  # Those of whoever runs the tests.
        os.environ.pop(name, None)
    with ChatServer() as server:
        yield server


@pytest.fixture
def waits(monkeypatch):
    """The seconds that the client would have slept."""
    waits = []
    monkeypatch.setattr(chat_client, "sleep", waits.append)
    return waits
