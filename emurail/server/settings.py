"""The server's settings."""

from dataclasses import dataclass
from pathlib import Path

DEFAULT_WORLD = "junction"
SHORTEST_TICK, LONGEST_TICK = 0.001, 10**9
PRIVATE = 0o700  # The mode of a new state folder, which holds speech, results and class lists.


@dataclass(frozen=True)
class ServerSettings:
    """The settings of one server. Each is the flag of `emurail serve` with that name. Times are in seconds."""

    host: str = "127.0.0.1"
    port: int = 4000
    json_port: int | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None
    allow_plaintext: bool = False
    guests: bool | None = None
    tick: float = 1
    turns: bool = False
    paused: bool = False
    lockstep: float = 0
    idle: float = 600
    grace: float = 120
    save_every: float = 300
    keep: int = 20
    connections: int = 1000
    rate: int = 200
    web: bool = True
    web_port: int | None = None
    web_host: str = "127.0.0.1"
    web_names: tuple[str, ...] = ()
