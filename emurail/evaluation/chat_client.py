"""A client of the Chat Completions API, which retries by the rules of OpenAI's own client."""

import http.client
import json
import math
import random
import re
import ssl
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from email.message import Message as Headers
from email.utils import mktime_tz, parsedate_tz
from itertools import count
from time import sleep
from typing import Any, TypedDict

from emurail.errors import EmurailError
from emurail.evaluation.endpoint import Endpoint
from emurail.world.perception import printable

FIRST_DELAY, LONGEST_DELAY = 1.0, 60.0  # Seconds, between which the backoff doubles.
LONGEST_ASKED_DELAY = 120.0  # If the server asks for more, the evaluation stops, and can be resumed.
LARGEST_BODY = 8 << 20
CHARACTERS_PER_TOKEN = 3  # Fewer than in English prose, since maps and labels take more tokens.

NO_QUOTA = re.compile("insufficient_quota|credit_balance_exhausted|(spend|usage)_limit_(exceeded|reached)")
OVERFLOW = re.compile("context[ _](length|size|window)|(prompt|input) is too long|maximum model length", re.IGNORECASE)
HINTS = {
    401: "Check the key.",
    403: "Check the key, and that it may use this model.",
    404: "Check the name of the model, and the base URL, which usually ends in /v1.",
}


class Message(TypedDict):
    """A message of a chat, as the API takes it."""

    role: str
    content: str


@dataclass(frozen=True)
class Reply:
    """A model's answer, and what it cost."""

    text: str
    finish_reason: str  # The API's, or "refusal".
    prompt_tokens: int
    reply_tokens: int
    is_estimate: bool  # The server did not count the tokens.
    temperature: float | None  # None if the server would not take one.


class ServerError(EmurailError):
    """The server gave no reply of the model's. That says nothing about how well the model plays."""


class ContextOverflow(ServerError):
    """The messages do not fit the model's context."""


class _TransientFailure(Exception):
    """A failure after which the same request may succeed. `delay` is the wait that the server asked for."""

    def __init__(self, reason: str, delay: float | None = None) -> None:
        super().__init__(reason)
        self.delay = delay


def estimated_tokens(*texts: str) -> int:
    """Guess how many tokens some texts have, without the model's tokenizer."""
    return math.ceil(sum(map(len, texts)) / CHARACTERS_PER_TOKEN)


class ChatClient:
    """Asks one model at one endpoint for replies. Every text that it returns, raises or reports is redacted.

    It uses `http.client`, which follows no redirect and uses no proxy, so requests reach only the given address.
    """

    def __init__(
        self,
        endpoint: Endpoint,
        model: str,
        *,
        reply_tokens: int,
        temperature: float,
        timeout: float,
        retries: int,
        report: Callable[[str], None],
    ) -> None:
        self.endpoint = endpoint
        self._timeout, self._retries, self._report = timeout, retries, report
        # max_tokens is deprecated, but a server that wants max_completion_tokens says so, whereas one that does not
        # know the newer name may ignore it and leave replies unlimited.
        self._options: dict[str, Any] = {"model": model, "max_tokens": reply_tokens, "temperature": temperature}

    def reply(self, messages: Sequence[Message]) -> Reply:
        """Return the model's next message, or raise `ServerError` once retrying cannot help."""
        for failures in count():
            try:
                return self._attempt(messages)
            except _TransientFailure as failure:
                reason, delay = f"{self.endpoint.address} {failure}", failure.delay
            if failures == self._retries:
                break
            if delay is None:
                delay = min(FIRST_DELAY * 2 ** min(failures, 20), LONGEST_DELAY) * random.SystemRandom().uniform(
                    0.75, 1
                )
            elif delay > LONGEST_ASKED_DELAY:
                raise ServerError(f"{reason}. It asks for a wait of {delay:,.0f} seconds.")
            self._report(f"{reason}. Retry {failures + 1} of {self._retries} in {delay:.1f} s.")
            sleep(delay)
        raise ServerError(f"{reason}. That was attempt {self._retries + 1}, the last.")

    def _attempt(self, messages: Sequence[Message]) -> Reply:
        status, headers, body = self._post({**self._options, "messages": messages})
        try:
            data = json.loads(body)
        except (ValueError, RecursionError):
            data = None
        if status == 200 and (reply := self._reply_in(data, messages)):
            return reply

        said = self._quoted(_error_message(data) or body) or "no explanation"
        reason = f"answered {status}{' without a chat completion' if status == 200 else ''}: {said}"
        full_reason = f"{self.endpoint.address} {reason}."
        if 300 <= status < 400:
            raise ServerError(f"{self.endpoint.address} redirects ({status}). Give the final address as the base URL.")
        # Some servers report an overflow as their own error. With any other status, waiting may help.
        if status == 413 or (status in (200, 400, 422, 500) and OVERFLOW.search(body)):
            raise ContextOverflow(full_reason)
        if status in (400, 422) and self._drop_rejected_option(_complaint(data) or body):
            return self._attempt(messages)
        if status == 402 or NO_QUOTA.search(body):
            raise ServerError(f"{full_reason} The account's quota is used up, so retrying cannot help.")
        is_transient = status in (200, 408, 409, 429) or status >= 500
        if {"true": True, "false": False}.get(headers.get("x-should-retry", ""), is_transient):
            raise _TransientFailure(reason, _asked_delay(headers))
        raise ServerError(f"{full_reason} {HINTS.get(status, '')}".strip())

    def _post(self, request: dict[str, Any]) -> tuple[int, Headers, str]:
        endpoint, deadline = self.endpoint, time.monotonic() + self._timeout
        headers = {"Content-Type": "application/json", "Accept": "application/json", "User-Agent": "emurail"}
        if endpoint.authorization:
            headers["Authorization"] = endpoint.authorization
        kind = http.client.HTTPSConnection if endpoint.is_encrypted else http.client.HTTPConnection
        try:
            with closing(kind(endpoint.host, endpoint.port, timeout=self._timeout)) as connection:
                connection.request("POST", endpoint.target, json.dumps(request).encode(), headers)
                with connection.getresponse() as response:
                    body = bytearray()
                    while chunk := response.read1(1 << 16):
                        body += chunk
                        if time.monotonic() > deadline:  # Some servers send spaces to keep a connection open.
                            raise TimeoutError
                        if len(body) > LARGEST_BODY:
                            raise ServerError(f"{endpoint.address} sent more than {LARGEST_BODY >> 20} MB in a reply.")
                    return response.status, response.headers, body.decode(errors="replace")
        except TimeoutError:
            raise _TransientFailure(f"did not answer within {self._timeout:g} s") from None
        except ssl.SSLCertVerificationError as error:
            raise ServerError(f"{endpoint.address} has no trusted certificate: {error.verify_message}") from None
        except (OSError, http.client.HTTPException) as error:
            cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
            raise _TransientFailure(f"gave no answer: {self._quoted(cause)}") from None

    def _quoted(self, text: str) -> str:
        return printable(self.endpoint.redact(text[:10_000]))[:300].rstrip(".")

    def _drop_rejected_option(self, complaint: str) -> bool:
        """Stop sending an option that an error names, and return whether there was one."""
        if "max_tokens" in self._options and "max_tokens" in complaint:
            self._options["max_completion_tokens"] = self._options.pop("max_tokens")
            return True
        if "temperature" in self._options and "temperature" in complaint.casefold():
            del self._options["temperature"]
            self._report("The server rejects the temperature, so its own default is used.")
            return True
        return False

    def _reply_in(self, data: Any, messages: Sequence[Message]) -> Reply | None:
        """Read a chat completion, or return None if the data is none."""
        try:
            choice = data["choices"][0]
            content, refusal = choice["message"].get("content"), choice["message"].get("refusal")
            if isinstance(content, list):
                content = "".join(part["text"] for part in content if part.get("type") == "text")
            text, finish_reason = refusal or content or "", "refusal" if refusal else choice.get("finish_reason") or ""
        except (LookupError, TypeError, AttributeError):
            return None
        if not (isinstance(text, str) and isinstance(finish_reason, str)) or finish_reason in ("error", "abort"):
            return None
        usage: Any = data["usage"] if isinstance(data.get("usage"), dict) else {}
        prompt, reply = usage.get("prompt_tokens"), usage.get("completion_tokens")
        is_counted = all(type(number) is int and 0 <= number < 10**9 for number in (prompt, reply)) and prompt > 0
        if not is_counted:
            prompt, reply = estimated_tokens(*(each["content"] for each in messages)), estimated_tokens(text)
        return Reply(
            self.endpoint.redact(text, is_reply=True),
            self._quoted(finish_reason),
            prompt,
            reply,
            not is_counted,
            self._options.get("temperature"),
        )


def _error_message(data: Any) -> str | None:
    """Find the sentence in an error's JSON, which servers nest in different ways."""
    error = data.get("error", data) if isinstance(data, dict) else None
    message = error.get("message") if isinstance(error, dict) else error
    if isinstance(message, str):
        return message
    with suppress(RecursionError):  # Written anew, so that no escape hides a key from redaction.
        return None if data is None else json.dumps(data, ensure_ascii=False)
    return None


def _complaint(data: Any) -> str | None:
    """Return what an error says is wrong, without the copy of the request that a validation error may hold."""
    details = data.get("detail") if isinstance(data, dict) else None
    if isinstance(details, list):
        return " ".join(f"{each.get('loc')} {each.get('msg')}" for each in details if isinstance(each, dict)) or "-"
    return _error_message(data)


def _asked_delay(headers: Headers) -> float | None:
    """Return the seconds that `retry-after-ms` or `Retry-After` asks for, if either has a valid value."""
    for name, scale in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(ValueError):
            if 0 < (delay := float(headers.get(name, "")) * scale) < math.inf:
                return delay
    with suppress(ValueError, OverflowError):
        if (date := parsedate_tz(headers.get("retry-after"))) and (delay := mktime_tz(date) - time.time()) > 0:
            return delay
    return None
