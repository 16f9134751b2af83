"""The address of a chat server, and the credentials for it."""

import base64
import os
import re
from urllib.parse import parse_qsl, unquote, urlsplit

from emurail.errors import EmurailError
from emurail.server.net.listener import is_loopback
from emurail.world.perception import harmless

URL_VARIABLE, KEY_VARIABLE = "OPENAI_BASE_URL", "OPENAI_API_KEY"
PATH = "/chat/completions"
REDACTED = "[redacted]"
SHORTEST_SECRET = 4  # A shorter key is a placeholder such as "x". Removing it from replies would garble commands.
FRAGMENT = 12  # This many characters of a secret in a row are removed too, since an echo may be cut short.
VISIBLE_ASCII = re.compile("[!-~]+")


class Endpoint:
    """An OpenAI-compatible address, with the credentials that go to it and nowhere else.

    No error quotes the URL or the name of the variable, since a user may have put a key in either.

    Args:
        base_url: The address, or None for that in `OPENAI_BASE_URL`. A user name and password in it replace the key.
        key_variable: The environment variable that holds the key, or None for `OPENAI_API_KEY`, which may be unset.
        insecure: Whether credentials may go over plain HTTP to a host that is not loopback.
    """

    def __init__(self, base_url: str | None, key_variable: str | None = None, insecure: bool = False) -> None:
        url = (os.environ.get(URL_VARIABLE, "") if base_url is None else base_url).strip()
        if not url:
            raise EmurailError(f"a model needs the address of its server. Give --base-url, or set {URL_VARIABLE}.")
        try:
            parts = urlsplit(url)
            self.host, port = parts.hostname or "", parts.port
            # An @ after the host means that a password holds a raw /, ? or #, so that the host was misread.
            is_misread = "@" in parts.path + parts.query or parts.fragment
            is_valid = parts.scheme in ("http", "https") and self.host.encode("idna") and not is_misread
        except ValueError:
            is_valid = False
        if not (is_valid and VISIBLE_ASCII.fullmatch(url)):
            raise EmurailError(
                "the base URL is not valid. It has the form http://127.0.0.1:8080/v1 or https://HOST/v1, "
                "with special characters percent-encoded."
            )
        self.is_encrypted = parts.scheme == "https"
        self.port = port or (443 if self.is_encrypted else 80)
        path = parts.path.rstrip("/").removesuffix(PATH)
        self.target = path + PATH + (f"?{parts.query}" if parts.query else "")

        key = _key(key_variable)
        self.authorization = f"Bearer {key}" if key else None
        secrets, values = [key], [value for _, value in parse_qsl(parts.query)]
        if parts.username or parts.password:
            user, password = unquote(parts.username or ""), unquote(parts.password or "")
            token = base64.b64encode(f"{user}:{password}".encode()).decode()
            self.authorization = f"Basic {token}"
            secrets += [token, password or user, parts.password or ""]
        self._secrets = _pattern([*secrets, *values, parts.query], as_words=False)
        # A short value in the query is a setting such as a version, and may be a word of a command.
        long_values = [value for value in values if len(value) >= FRAGMENT]
        self._secrets_in_replies = _pattern([*secrets, *long_values, parts.query], as_words=True)
        self.address = self.redact(f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}")

        is_private = self.is_encrypted or self.host == "localhost" or is_loopback(self.host)
        if (self.authorization or parts.query) and not (is_private or insecure):
            raise EmurailError(
                f"the key, or the credentials in the URL, would go to {self.address} unencrypted. "
                "Use https, or leave them out, or allow it with --insecure."
            )

    def redact(self, text: str, is_reply: bool = False) -> str:
        """Return a text of the server's without credentials, and without characters that a terminal would act on."""
        text = harmless(text)
        pieces, end, secrets = [], -1, self._secrets_in_replies if is_reply else self._secrets
        for found in secrets.finditer(text) if secrets else ():
            if found.start() > end:
                pieces += [text[max(end, 0) : found.start()], REDACTED]
            end = max(end, found.end(1))
        return "".join([*pieces, text[max(end, 0) :]])


def _key(variable: str | None) -> str:
    key = os.environ.get(variable or KEY_VARIABLE, "").strip()
    if variable and not key:
        raise EmurailError("the variable that --key-variable names is not set. Give its name, and not the key itself.")
    if key and not VISIBLE_ASCII.fullmatch(key):
        raise EmurailError("the key has a space, a line break or a character outside ASCII. Check its variable.")
    return key


def _pattern(secrets: list[str], as_words: bool) -> re.Pattern[str] | None:
    """Match before each short secret, with `as_words` only if it stands alone, and each fragment of a long one."""
    options = []
    for secret in secrets:
        if SHORTEST_SECRET <= len(secret) < FRAGMENT:
            options.append(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])" if as_words else re.escape(secret))
        options += [re.escape(secret[start : start + FRAGMENT]) for start in range(len(secret) - FRAGMENT + 1)]
    return re.compile(f"(?=({'|'.join(options)}))") if options else None
