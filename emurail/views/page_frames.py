"""Frames, which hold all that the web page shows of one tick as plain data, and the differences between them."""

import json
from collections import deque
from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any

from emurail.errors import EmurailError
from emurail.language.diagnostics import Problem
from emurail.laws.text import in_words, sentence
from emurail.laws.written.values import revived
from emurail.views.map_with_errors import problem_board, problem_maps_of
from emurail.views.scheduled_actions_table import queue_board
from emurail.world.actions import RuleError
from emurail.world.parts import Element, Locus
from emurail.world.view import Board, Entry, Figure, Moment, Row, Scenery, View
from emurail.world.world import World

MOST_NEWS = 40  # Lines of news in a frame.
MOST_SPEECH = 200  # Spoken texts that are remembered, so that news that quotes them can be left out.
DISTINCTIVE_LENGTH = 6  # A spoken text of at least this many characters is unlikely to occur by chance.

# A frame maps sections to keys to values. The sections are status, sheets, legends, boards, queue, news,
# entries and traffic; and the figures, the shapes and any trails of each sheet (one view's map). A frame is never
# changed once it is made.
Frame = dict[str, Mapping[str, Any]]

encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def _difference(old: object, new: Any) -> object:
    """What to send for a changed value, which may be less than the whole.

    That is an entry's new fields, `(x, y, turn)` for a figure that has only moved, and a counter's new symbol.
    """
    if type(old) is Entry:
        return {name: now for name, was, now in zip(Entry._fields, old, new, strict=True) if was != now}
    if type(old) is Figure and old.glyph == "counter" and old._replace(symbol=new.symbol) == new:
        return new.symbol
    return new[:3] if type(old) is Figure and old[3:] == new[3:] else new


def changes(before: Frame, after: Frame) -> dict[str, dict[str, Any]]:
    """Return what differs between two frames. A removed key maps to None."""
    delta = {}
    for section in {**after, **before}:
        old, new = before.get(section, {}), after.get(section, {})
        if old is new:
            continue
        changed: dict[str, Any] = dict.fromkeys(key for key in old if key not in new)
        for key, value in new.items():
            if (was := old.get(key)) is not value and was != value:
                changed[key] = _difference(was, value)
        if changed:
            delta[section] = changed
    return delta


class FrameBuilder:
    """Builds frames of a world, and collects its recent news. `aim` switches it to another world, as after a restore.

    Unless `shows_speech`, news that quotes what people said is left out.
    """

    def __init__(self, shows_speech: bool = True) -> None:
        self.world = World()
        self._shows_speech = shows_speech
        self._speech: deque[tuple[int, str]] = deque(maxlen=MOST_SPEECH)  # Spoken texts to leave out, by tick.
        self._views: list[View] = []
        self._sheets: dict[str, Scenery] = {}
        self._notices: list[Board] = []
        self._news: deque[tuple[str, tuple[str, str, int]]] = deque(maxlen=MOST_NEWS)
        self._trial: int | None = None
        self._serials = map(str, count())

    def aim(self, world: World, problems: Sequence[Problem] | None = None, trial: int | None = None) -> None:
        """Start or continue following a world. The news of an earlier trial of a run is dropped.

        `problems` are those of the world's files as they are now. The world may have been built from earlier versions.
        """
        if trial not in (None, self._trial):
            self._trial = trial
            self._news.clear()
        if world is not self.world or problems is not None:
            self.detach()
            self.world, self._notices = world, [problem_board(problems)] if problems else []
            try:
                self._views = world.views()
            except EmurailError as error:
                self._views = []
                self._notices.append(_error_board(error))
            maps = problem_maps_of(problems or ())
            is_broken = any(not problem.warning for problem in problems or ())
            self._views = [*maps, *self._views] if is_broken else [*self._views, *maps]
            self._sheets = {str(number): view.scenery() for number, view in enumerate(self._views)}
        world.on_news, world.on_speech = self.note, None if self._shows_speech else self._note_speech

    def detach(self) -> None:
        """Stop collecting news, so that an unwatched world spends no time on it."""
        self.world.on_news = None

    def note(self, news: str) -> None:
        if not self._quotes_speech(news):
            subject = next(filter(None, (view.subject_of(news) for view in self._views)), 0)
            self._news.append((next(self._serials), (self.world.timestamp(self.world.tick), news, subject)))

    def _note_speech(self, said: str) -> None:
        self._speech.append((self.world.tick, said.casefold()))

    def _quotes_speech(self, news: str) -> bool:
        """Whether `news` quotes something that a person said.

        Any speech from this tick counts. Rules may also repeat older speech, which counts only if it has at least
        `DISTINCTIVE_LENGTH` characters, because shorter text could match by chance.
        """
        text, now = news.casefold(), self.world.tick
        return any(said in text and (tick == now or len(said) >= DISTINCTIVE_LENGTH) for tick, said in self._speech)

    def _moment(self, view: View) -> Moment:
        try:
            return self.world.recall(view, view.moment)
        except RuleError as error:
            return Moment({}, boards=[_error_board(error)])

    def frame(self, sees_all: bool = True, **status: object) -> Frame:
        """Build the frame of the current tick. Unless `sees_all`, hidden elements and future actions are left out."""
        world, moments = self.world, [self._moment(view) for view in self._views]
        boards = [*self._notices, *(board for moment in moments for board in moment.boards)]
        clock = {"clock": world.clock} if world.clock else {}
        frame: Frame = {
            "status": {"name": world.name or "emurail", "tick": world.tick, **clock, **status},
            "sheets": self._sheets,
            "boards": {str(number): board for number, board in enumerate(boards)},
            "queue": {"0": queue_board(world, sees_all, self._shows_speech)},
            "news": dict(self._news),
            "legends": (legends := {}),
            "entries": next(filter(None, (view.entries() for view in self._views)), {}),
        }
        if self._views and (traffic := world.traffic()) and traffic.usual_lines:
            frame["traffic"] = {"stations": traffic.stations, "line": traffic.usual_lines[0]}
        for number, (figures, shapes, _, legend, trails) in enumerate(moments):
            legends[str(number)] = [key for key in legend if sees_all or not key.is_secret]
            frame[f"figures {number}"] = figures if sees_all else {k: v for k, v in figures.items() if not v.is_secret}
            frame[f"shapes {number}"] = shapes
            if trails:
                frame[f"trails {number}"] = {k: v for k, v in trails.items() if k in frame[f"figures {number}"]}
        return frame

    def details(self, part_id: int, sees_all: bool) -> dict[str, Any]:
        """Return the details panel of a part that was clicked. It is empty if that is gone or may not be seen."""
        part = self.world.parts.get(part_id)
        if not isinstance(part, Element | Locus) or (isinstance(part, Element) and part.hidden and not sees_all):
            return {}
        for sheet, view in enumerate(self._views):
            if details := view.details(part) if isinstance(part, Element) else view.locus_details(part):
                boards = list(details.boards)
                if sees_all and part.attributes:
                    boards.append(self._attributes(part))
                commands = {"command": self._command_to_take(part_id), "seat": self._command_to_take(details.commander)}
                facts = {"part": part_id, "sheet": sheet, "title": sentence(part.title)}
                return details._asdict() | facts | {"boards": boards, **commands}
        return {}

    def _command_to_take(self, part_id: int) -> str:
        element = self.world.parts.get(part_id) if part_id else None
        commands = (laws.command_to_take(element) for laws in self.world.laws.values() if isinstance(element, Element))
        return next(filter(None, commands), "")

    def _attributes(self, part: Element | Locus) -> Board:
        rows = [Row([name, in_words(revived(kept, self.world.parts))]) for name, kept in part.attributes.items()]
        return Board("Attributes", (), rows)


def _error_board(error: EmurailError) -> Board:
    return Board("This cannot be drawn", (), [Row([sentence(str(error))])], is_alarm=True)
