"""One episode of a task, played by a chat model."""

import hashlib
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

from emurail.errors import EmurailError
from emurail.evaluation import replies
from emurail.evaluation.chat_client import ChatClient, ContextOverflow, Reply, ServerError
from emurail.evaluation.conversation import Conversation
from emurail.evaluation.model_folder import RECORDINGS, TRANSCRIPTS, TURNS, Turn, TurnLog
from emurail.evaluation.tasks import INVALID_IN_A_ROW, Limits, Task
from emurail.language.atomic_writes import write_file
from emurail.text.single import TextEnv
from emurail.world.perception import harmless


class BudgetSpent(EmurailError):
    """The next request could take the whole evaluation over its limit of tokens."""


class Budget:
    """The tokens that the whole evaluation may use, and those that it has used."""

    def __init__(self, most: int, used: int) -> None:
        self.most, self.used = most, used

    def check(self, tokens: int) -> None:
        """Raise `BudgetSpent` unless that many more tokens may be used."""
        if self.used + tokens > self.most:
            raise BudgetSpent(
                f"{self.used:,} tokens are used, and the next turn may take {tokens:,}. "
                f"Raise --max-tokens from {self.most:,} to go on."
            )


def check_first_turns(task: Task, seeds: Iterable[int], limits: Limits) -> None:
    """Raise `EmurailError` if the limit of tokens leaves any of a task's episodes no turn."""
    with closing(task.environment()) as env:
        openings = [task.opening(env.reset(seed=seed)[0], limits) for seed in seeds]
    needed = max(_cost_of_turn(Conversation(opening), limits) for opening in openings)
    if needed > limits.episode_tokens:
        raise EmurailError(f"--max-episode-tokens leaves {task.name} no turn. Its first may take {needed:,}.")


def _cost_of_turn(conversation: Conversation, limits: Limits) -> int:
    return conversation.tokens() + limits.reply_tokens


class ModelEpisode:
    """Plays an episode, and keeps its log, transcript and recording.

    Turns that are in the log are played again from there, without asking the model. That is all that resuming takes,
    since a world repeats exactly.
    """

    def __init__(self, task: Task, seed: int, limits: Limits, client: ChatClient, budget: Budget, folder: Path) -> None:
        self._task, self._seed, self._limits, self._client, self._budget = task, seed, limits, client, budget
        name = f"{task.name}-{seed}"
        self._log = TurnLog(folder / TURNS / f"{name}.jsonl")
        self._transcript_file = folder / TRANSCRIPTS / f"{name}.txt"
        self._recording_file = folder / RECORDINGS / f"{name}.jsonl"
        self._transcript: list[str] = []
        self._replies: list[Reply] = []
        self._invalid = self._invalid_in_a_row = 0

    def play(self, on_turn: Callable[[float], None]) -> dict[str, Any]:
        """Play to the end or to a limit, and return the figures. `on_turn` is told the share of the turns used."""
        # Under another name until it is whole, so that a failure while resuming cannot spoil an earlier recording.
        unfinished = self._recording_file.with_suffix(".unfinished")
        unfinished.unlink(missing_ok=True)
        with closing(self._task.environment(unfinished)) as env:
            info, limit = self._play_turns(env, on_turn)
            if limit:
                info = env.give_up()
        unfinished.replace(self._recording_file)
        ended = limit or info["ended"]
        self._note(f"ended: {ended}", f"Score: {info['score']:g}")
        self._write_transcript()
        return {
            "score": float(info["score"]),
            "ended": ended,
            "hit_limit": limit is not None,
            "turns": len(self._replies),
            "invalid": self._invalid,
            "prompt_tokens": sum(reply.prompt_tokens for reply in self._replies),
            "reply_tokens": sum(reply.reply_tokens for reply in self._replies),
            "tokens_estimated": any(reply.is_estimate for reply in self._replies),
            "temperature": self._replies[-1].temperature if self._replies else None,
        }

    def _play_turns(self, env: TextEnv, on_turn: Callable[[float], None]) -> tuple[dict[str, Any], str | None]:
        """Return the last info, and the limit that stopped the play before the episode's end, if one did."""
        rules, info = env.reset(seed=self._seed)
        text = self._task.opening(rules, self._limits)
        conversation, limit = Conversation(text), None
        self._note(f"{self._task.name}, seed {self._seed}", text)
        while not (info["done"] or (limit := self._limit_reached(conversation))):
            reply = self._next_reply(conversation, text)
            command, complaint = replies.read(reply)
            if complaint is None:
                text, *_, info = env.step(command)
                complaint = f"{text}\n{replies.FORM}" if info["kind"] == "refused" else None
            text = complaint or text
            conversation.add(reply.text, text)
            self._count(reply, is_invalid=complaint is not None)
            self._note(f"turn {len(self._replies)}: the model", _indented(reply.text))
            self._note(f"{'invalid' if complaint else 'played'}: {command or '(no command)'}", text)
            on_turn(len(self._replies) / self._limits.turns_of(self._task))
        return info, limit

    def _limit_reached(self, conversation: Conversation) -> str | None:
        if self._invalid_in_a_row >= INVALID_IN_A_ROW:
            return f"{INVALID_IN_A_ROW} invalid turns in a row"
        if len(self._replies) >= self._limits.turns_of(self._task):
            return "the limit of turns"
        conversation.fit(self._limits.prompt_tokens)
        used = sum(reply.prompt_tokens + reply.reply_tokens for reply in self._replies)
        is_spent = used + _cost_of_turn(conversation, self._limits) > self._limits.episode_tokens
        return "the limit of tokens" if is_spent else None

    def _next_reply(self, conversation: Conversation, text: str) -> Reply:
        asked = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
        if len(self._replies) == len(self._log.turns):
            self._write_transcript()  # Before each wait, since Ctrl-C ends the process at once.
            self._budget.check(_cost_of_turn(conversation, self._limits))
            reply = self._ask(conversation)
            self._log.add(Turn(asked, conversation.forgotten, reply))
            self._budget.used += reply.prompt_tokens + reply.reply_tokens
        turn = self._log.turns[len(self._replies)]
        if turn.asked != asked:
            raise EmurailError(
                f"{self._log.path}:{len(self._replies) + 1} answers another text than the world gives now, so emurail "
                "or the file has changed. Delete the file to play that episode again, or choose another --out."
            )
        conversation.forgotten = turn.forgotten
        return turn.reply

    def _ask(self, conversation: Conversation) -> Reply:
        while True:
            try:
                return self._client.reply(conversation.messages())
            except ContextOverflow as error:
                if not conversation.shorten():
                    raise ServerError(
                        f"{error} The model's context cannot hold the rules, one turn and a reply. "
                        "Give the server a longer one, or lower --max-reply-tokens."
                    ) from None

    def _count(self, reply: Reply, is_invalid: bool) -> None:
        self._replies.append(reply)
        self._invalid += is_invalid
        self._invalid_in_a_row = self._invalid_in_a_row + 1 if is_invalid else 0

    def _note(self, heading: str, text: str) -> None:
        self._transcript.append(harmless(f"=== {heading} ===\n{text}\n"))

    def _write_transcript(self) -> None:
        write_file(self._transcript_file, "\n".join(self._transcript).encode())


def _indented(text: str) -> str:
    """Set a reply off, so that none of its lines can pass for the world's or for a heading."""
    return "\n".join(f"| {line}".rstrip() for line in text.split("\n"))
