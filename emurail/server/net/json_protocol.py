"""The protocol for programs: one JSON object per line, in each direction."""

import asyncio
import json
from typing import Any

from emurail.errors import EmurailError
from emurail.server import visitor_status
from emurail.server.connected_visitors import Visit
from emurail.server.net.line_reader import typed
from emurail.server.net.listener import Connection, Dropped, Listener
from emurail.server.net.login import SIGN_IN_TIMEOUT, Claim, Login
from emurail.server.session import Answer, Session
from emurail.world.actions import Refusal, Screen

PROTOCOL = 1
MOST_MISSED = 3  # A program that misses this many ticks in a row is not waited for until it answers again.
SIGN_IN = {"name": str, "password": str, "lockstep": bool, "resume": bool | str, "outcomes": bool, "id": int | str}
REQUEST = {"command": str, "tick": int, "id": int | str}


def _request(line: str) -> dict[str, Any]:
    try:
        request = json.loads(line.lstrip("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise Dropped(f"That line is not JSON: {error}.") from None
    if not isinstance(request, dict):
        raise Dropped("A request is a JSON object.")
    return request


def _checked(request: dict[str, Any], keys: dict[str, Any]) -> dict[str, Any]:
    for key, value in request.items():
        if key not in keys:
            raise Dropped(f"A request takes no key {json.dumps(key[:40])} now. It takes: {', '.join(keys)}.")
        if not isinstance(value, keys[key] | None):
            raise Dropped(f"The value of {key} is of the wrong type.")
    return request


class JsonClient(Connection):
    """A program's connection. It gets a reply to each request, and a message after each tick."""

    def __init__(self, listener: Listener, login: Login) -> None:
        super().__init__(listener)
        self._login = login
        self._session: Session | None = None
        self._is_in_lockstep = False
        self._unanswered: int | None = None  # The last tick that it was sent, until it answers that tick.
        self._missed = 0
        self._follows_outcomes = False
        self._trial_ended_at = 0.0  # When the last trial that it was told of ended.
        self._last_trial: dict[str, object] = {}

    @property
    def screen(self) -> Screen:
        return Screen(self.preferences.width or 80, ascii=bool(self.preferences.ascii))

    def _say(self, kind: str, **fields: object) -> None:
        self.post(f"{json.dumps({'type': kind, **fields})}\n".encode())

    def _reply(self, request: dict[str, Any], answer: Answer, is_queued: bool = False) -> None:
        given = request.get("id")
        given = given if isinstance(given, int | str) else None
        self._say("reply", id=given, ok=not answer.is_refusal, text=answer.text, **self._reply_state(is_queued))

    def _reply_state(self, is_queued: bool) -> dict[str, object]:
        """The fields that `outcomes` adds to a reply."""
        if not (self._session and self._follows_outcomes):
            return {}
        visit, tick_loop = self._session.visit, self._session.tick_loop
        return {
            "tick": visit.world.tick,
            "score": visit.element.score,
            "queued": is_queued,
            "busy": not visit.is_idle,
            "paused": bool(tick_loop.clock.is_paused or tick_loop.disk_error),
            "has_quit": self._session.has_quit,
            "role": visit.role.name.lower(),
        }

    def _tick_state(self, visit: Visit) -> dict[str, object]:
        """The fields that `outcomes` adds to a tick."""
        has_ended, self._trial_ended_at = visit.trial_ended_at > self._trial_ended_at, visit.trial_ended_at
        return {"busy": not visit.is_idle} | ({"last_trial": self._last_trial} if has_ended else {})

    def tell(self, text: str) -> None:
        # By `after_tick` the next trial has begun. The last text before a trial's end is the one that announces it.
        if self._follows_outcomes and self._session and self._session.visit.trial_ended_at <= self._trial_ended_at:
            self._last_trial = {"tick": self._session.world.tick, "score": self._session.element.score, "text": text}
        self._say("text", text=text.strip("\n"))

    def close(self, farewell: str = "") -> None:
        if farewell:
            self._say("goodbye", text=farewell)
        super().close()

    async def ask_secret(self, question: str) -> str:
        raise Refusal("Passwords are set by telnet, or from the command line.")

    async def _next_request(self, keys: dict[str, Any]) -> dict[str, Any] | None:
        """Return the next valid request, replying to invalid ones with an error. None at the end of the input."""
        while True:
            request: dict[str, Any] = {}
            try:
                if (line := await self.next_line()) is None:
                    return None
                if line.strip():
                    return _checked(request := _request(line), keys)
            except Dropped as dropped:
                self._reply(request, Answer(str(dropped), is_refusal=True))

    async def handle(self) -> None:
        tick_loop = self._login.tick_loop
        self._login.auth.check_ban(self.address)
        self._say("hello", protocol=PROTOCOL, world=tick_loop.world.name, lockstep=tick_loop.settings.lockstep)
        try:
            async with asyncio.timeout(SIGN_IN_TIMEOUT):
                request = await self._next_request(SIGN_IN)
        except TimeoutError:
            raise EmurailError(f"Nobody has signed in for {SIGN_IN_TIMEOUT} seconds.") from None
        if request is None:
            return
        if request.get("lockstep") and not tick_loop.settings.lockstep:
            raise EmurailError("This server does not wait for programs. Its operator can allow that with --lockstep.")
        session = await self._sign_in(request)
        session.answers_at_once = True
        async with session.running():
            self._session, self._is_in_lockstep = session, bool(request.get("lockstep"))
            self._follows_outcomes, self._trial_ended_at = bool(request.get("outcomes")), session.visit.trial_ended_at
            self._reply(request, Answer(session.welcome()))
            if session.visit.token:
                self._say("token", token=session.visit.token)
            self.after_tick()
            while not session.has_quit and (request := await self._next_request(REQUEST)) is not None:
                waiting, urgent = len(session.visit.waiting), session.visit.urgent_count
                answer = await self._answer(session, request)
                is_queued = len(session.visit.waiting) > waiting or session.visit.urgent_count > urgent
                self._reply(request, answer, is_queued and not answer.is_refusal)
            self.close("Goodbye.")

    async def _sign_in(self, request: dict[str, Any]) -> Session:
        """Resume by the request's token if that is valid, or else sign in by its name and password."""
        name, token = request.get("name") or "", request.get("resume")
        self.can_resume = bool(token)
        session = self._login.resume(self, Claim(name, token)) if isinstance(token, str) and token else None
        session = session or await self._login.sign_in(self, name, request.get("password"))
        session.visit.knows_token = True  # It gets a message of its own.
        return session

    async def _answer(self, session: Session, request: dict[str, Any]) -> Answer:
        if request.get("tick") is None:
            return await session.answer(typed(request.get("command") or ""))
        self._missed = 0
        if request["tick"] != self._unanswered:
            return Answer(f"Tick {request['tick']} awaits no answer: it is too late, or too early.", is_refusal=True)
        self.uncount_line()
        self._unanswered = None
        answer = await session.answer(typed(request.get("command") or ""))
        session.visit.is_awaited = False
        session.tick_loop.clock.wake()
        return answer

    def after_tick(self) -> None:
        if self._session:
            visit, world = self._session.visit, self._session.world
            self._missed = self._missed + 1 if self._unanswered is not None else 0
            self._unanswered, visit.is_awaited = world.tick, self._is_in_lockstep and self._missed < MOST_MISSED
            self._say(
                "tick",
                tick=world.tick,
                room=visitor_status.room(visit),
                senses=visitor_status.senses(visit, visit.element),
                commands=world.open_commands(visit.element),
                score=visit.element.score,
                **visitor_status.held_elements(visit),
                **(self._tick_state(visit) if self._follows_outcomes else {}),
            )
