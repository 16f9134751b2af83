"""Playing in a world of the client's own, through `text_env`."""

import asyncio
import itertools
import tempfile
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from emurail.errors import EmurailError
from emurail.failures import describe_failure
from emurail.laws.jit import compile_watchers, compiling_message
from emurail.mcp.backend import Answer, Kind
from emurail.text.single import TextEnv, text_env

T = TypeVar("T")

RUNNING = "Running the world."


class OwnWorld:
    """A `Backend` in this process. The world runs in a thread, so that the server answers while it compiles or plans.

    `arguments` are those of `emurail.text_env`, without `record`. `seed` is for a first reset that gives none.
    """

    instructions = (
        "You play a text world, such as a cave, a puzzle or a railway. Call reset to start an episode: its answer "
        "has the rules, the goal, the commands and your first view. Then call act with one command at a time, until "
        "done is true. Aim for the highest score. Time waits for you. Questions, such as look and help, take no "
        "time, and a refused command costs nothing."
    )
    reset_help = (
        "Start a new episode, in place of any that is under way. Returns the rules, the commands and your first "
        "view. Call this first, and again when done is true."
    )
    act_help = (
        "Give one command, from those that reset listed, and get what happens until your next turn. Questions, such "
        "as look and help, take no time. A refused command costs nothing, and the answer says why."
    )
    is_shared = False

    def __init__(
        self, arguments: Mapping[str, Any], seed: int | None, record: Path | None, log: Callable[[str], None]
    ) -> None:
        self._arguments, self._first_seed, self._log = arguments, seed, log
        self._record = record.expanduser().absolute() if record else None  # No shell has seen a client's settings.
        self._thread = ThreadPoolExecutor(1)
        self._env: TextEnv | None = None
        self._last: Answer | None = None  # None while there is no episode.
        self.activity = RUNNING
        compile_watchers.append(self._note_compiling)

    def _note_compiling(self, package: str) -> None:
        self.activity = compiling_message("the world's rules and controllers")

    async def _in_thread(self, work: Callable[[], T]) -> T:
        def guarded() -> T:
            try:
                return work()
            except EmurailError:
                raise
            except BaseException as error:  # Even a controller's `sys.exit` must not end the server.
                raise EmurailError(f"The world has failed: {describe_failure(error)}") from error
            finally:
                self.activity = RUNNING

        return await asyncio.get_running_loop().run_in_executor(self._thread, guarded)

    async def open(self) -> None:
        await self._in_thread(self._try_out)

    async def reset(self, seed: int | None) -> Answer:
        return await self._in_thread(lambda: self._reset(seed))

    async def act(self, command: str) -> Answer:
        return await self._in_thread(lambda: self._act(command))

    async def close(self) -> None:
        await self._in_thread(lambda: self._env.close() if self._env else None)

    def _try_out(self) -> None:
        """Start an episode and throw it away. That finds faults, and compiles while the user is still typing."""
        if self._record:
            _check_writable(self._record)
        with text_env(**self._arguments) as env:
            env.reset(seed=self._first_seed)

    def _reset(self, seed: int | None) -> Answer:
        self._last = None
        if self._env is None:  # Only now, as a desktop client starts many servers that it never uses.
            recording = _claim(self._record) if self._record else None
            try:
                self._env = text_env(**self._arguments, record=recording)
            except BaseException:
                if recording:  # Or each retry would leave another empty file.
                    recording.unlink(missing_ok=True)
                raise
            seed = self._first_seed if seed is None else seed
            if recording:
                self._log(f"Recording to {recording}")
        text, info = self._env.reset(seed=seed)
        return self._answer(text, info, "start")

    def _act(self, command: str) -> Answer:
        if self._env is None or self._last is None:
            start = self._reset(None)
            note = "No episode was under way, so one has been started. Your command was not played: read this first."
            return start.model_copy(update={"text": f"{note}\n\n{start.text}", "kind": "refused"})
        if self._last.done:
            note = f"The episode is over, with a score of {self._last.score:g}. Call reset to start another."
            return self._last.model_copy(update={"text": note, "kind": "refused"})
        self._last = None  # An episode cannot go on after a failure.
        text, _, _, _, info = self._env.step(command)
        return self._answer(text, info, info["kind"])

    def _answer(self, text: str, info: Mapping[str, Any], kind: Kind) -> Answer:
        self._last = Answer(text=text, kind=kind, **{key: info[key] for key in ("tick", "score", "done", "ended")})
        return self._last


def _check_writable(path: Path) -> None:
    if path.is_dir():
        raise EmurailError(f"--record takes the name of a file, and {path} is a folder. Try {path / 'game.jsonl'}.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise EmurailError(f"{path} cannot be written: {error.strerror}") from None


def _claim(path: Path) -> Path:
    """Create `path`, or else the first free one of NAME-2, NAME-3 and so on. No two processes get the same file."""
    claimed, numbers = path, itertools.count(2)
    while True:
        try:
            claimed.touch(exist_ok=False)
            return claimed
        except FileExistsError:
            claimed = path.with_stem(f"{path.stem}-{next(numbers)}")
        except OSError as error:
            raise EmurailError(f"{claimed} cannot be written: {error.strerror}") from None
