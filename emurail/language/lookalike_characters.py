"""Characters that word processors, web pages and other keyboards put in place of those that the syntax has."""

import re
import unicodedata

INVISIBLE = re.compile("[\xad\u061c\u200b\u200e\u200f\u2060\ufeff]")  # Not the joiners, with which some scripts spell.
LINE_END = re.compile("\r\n?|[\v\x85\u2028\u2029]")
QUOTED = r'''"""[\s\S]*?(?:"""|\Z)|"(?:[^"\\\n]|\\.)*+"?'''
COMMENT = r"#[^\n]*"
# `\w` leaves out the marks and joiners without which Hindi, Thai or Persian cannot be written.
LETTER = r"[\w\u0300-\u036f\u0591-\u05c7\u0610-\u061a\u064b-\u065f\u0670\u0900-\u109f\u1780-\u17d3\u200c\u200d]"
NAME = rf"[^\W\d]{LETTER}*+(?:-{LETTER}++)*+"
OTHER_QUOTES = tuple("“”„‘’‚«»‹›「『\uff02\uff07")
OTHER_COMMAS = "\uff0c、\u060c"

_KEYS = {
    **dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2015\u2212•", "-"),
    **dict.fromkeys({*OTHER_QUOTES} - {"\u2019"}, '"'),  # That one is the apostrophe too.
    **dict.fromkeys(OTHER_COMMAS, ","),
    **{"\xd7": "*", "÷": "/", "\u2044": "/", "≤": "<=", "≥": ">=", "≠": "!=", "。": ".", "\u066b": "."},
}


def _key(character: str) -> str:
    if character.isdecimal():
        return str(int(character))
    plain = "".join(_KEYS.get(each, each) for each in unicodedata.normalize("NFKC", character))
    return plain if plain.isascii() else character


def as_typed(text: str) -> str:
    """Replace each character that looks like an ASCII one by that."""
    return text if text.isascii() else "".join(map(_key, text))


def named(character: str) -> str:
    """A character's code point and Unicode name."""
    return f"U+{ord(character):04X} {unicodedata.name(character, '').lower()}".strip()


def remark(text: str) -> str:
    """A hint on the first character of a text that is not what it looks like. Empty if there is none."""
    for word in text[:400].split(" "):
        for character in word:
            if character in "\0\t\n" or " " <= character <= "~":
                continue
            if unicodedata.category(character) in ("Cc", "Cf") or character == "\ufe0f":
                return f"There is an invisible character here, {named(character)}. Remove it."
            if character.isspace():
                return f"There is an unusual space here, {named(character)}."
            if (key := _key(character)) != character:
                return f"{character} is {named(character)}: write {key} in its place."
            if "\u0370" <= character <= "\u04ff" and re.search("[A-Za-z]", word):
                return f"{character} is {named(character)}, among Latin letters."
    return ""


def tidied(text: str) -> str:
    """Normalise line ends and the Unicode form, and remove invisible characters outside strings and comments."""
    text = LINE_END.sub("\n", text)
    if INVISIBLE.search(text):
        text = re.sub(f"({QUOTED}|{COMMENT})|{INVISIBLE.pattern}", lambda found: found[1] or "", text)
    return unicodedata.normalize("NFC", text)


def unquoted_match(pattern: str, text: str) -> re.Match[str] | None:
    """The first match that is in no string, and in no comment that began before it."""
    return next((found for found in re.finditer(f"({pattern})|{QUOTED}|{COMMENT}", text) if found[1]), None)


def capitals(name: str) -> str:
    """A name in capitals. The dotless i of Turkish is kept, since its capital would fold back to another letter."""
    if name.isascii():
        return name.upper()
    return "\u0131".join(piece.upper() for piece in name.split("\u0131"))
