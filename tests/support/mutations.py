"""Seeded ways to spoil an input: by byte, by token, by value, and by what the file language allows."""

import json
import re
from functools import cache

from emurail.language import world_fields
from emurail.language.diagnostics import Problems, Source, WorldError
from emurail.language.dialect import dialect_of, registered_laws
from emurail.language.parser import BadValue, parse
from emurail.laws.rail.model import tiles
from emurail.laws.written.builtin_functions import FUNCTIONS

TOKEN = re.compile(r'#[^\n]*|"""[\s\S]*?"""|"(?:[^"\\\n]|\\.)*"|[{}(),]|[^\s{}(),"#]+')
NUMBER = re.compile(r"(?<![\w-])[0-9]+(?:[./][0-9]+)?")
EDGES = [2**15, 2**16, 2**31, 2**32, 2**53, 2**63, 2**64, 2500, 10**7, 10**9, 10**12, 2 * 10**12, 10**15, 10**18]
WHOLE = [0, 1, 2, 3, 5, 100, -1, 10**30 - 1, *EDGES, *(edge - 1 for edge in EDGES)]
NUMBERS = [
    *map(str, WHOLE),
    *("0.5", "1/3", "1/0", "-0", "1e99", "1e-99", "1e-18", "0.999999999999999999", "1/999999999989", "nan", "inf"),
    *("٣", "²", "9" * 5000),
]
TEXTS = [
    *("", " ", "a b", "a.b", ".", "..", "../a", "a/b", "a:b", "*", "#", "{", "}", "{{", "\\", '"', '"""', "'", ","),
    *("\n", "a\n b\n", "\t", "\0", "\x1b[2J", "\u202e", "\ud800", "\u0301", "ß", "İ", "ǰ", "漢字", "🚂", "\xa0", "²"),
    *("none", "all", "void", "world", "it", "0,0", "1,", "-1,-1", "99999,99999", "1" * 19, "1" * 5000, "x" * 300),
]
MARKS = ["{", "}", "(", ")", ",", '"', '"""', "#", "\n", "\r", "\0", "\ufeff", "[", "=", "\\"]
OPERATORS = ["+", "-", "*", "/", "%", "==", "!=", "<", "<=", ">", ">=", "in", "and", "or", "where"]
TRACK = [*tiles.CODES, *"-|+. \n"]


def number(random):
    return random.choice(NUMBERS) if random.random() < 0.7 else str(random.randrange(70))


def by_byte(random, data):
    start = random.randrange(len(data) + 1)
    length, other = random.choice([1, 1, 1, 2, 4, 8, 60]), random.randrange(len(data) + 1)
    piece = random.choice(
        [b"", random.randbytes(length), bytes(length), b"\xff" * length, data[other : other + length]]
    )
    if random.random() < 0.03:
        return data[:start]
    return data[:start] + piece + data[start + random.choice([0, length, length]) :]


def _replaced(text, found, piece):
    return text[: found.start()] + piece + text[found.end() :]


def by_token(random, text, words):
    tokens = list(TOKEN.finditer(text))
    if not tokens:
        return text
    found, other = random.choice(tokens), random.choice(tokens)[0]
    pieces = ["", other, f"{found[0]} {other}", random.choice(MARKS), value(random, words), found[0] * 2]
    return _replaced(text, found, random.choice(pieces))


def by_number(random, text, words):
    numbers = list(NUMBER.finditer(text))
    return _replaced(text, random.choice(numbers), number(random)) if numbers else text


def by_word(random, text, words):
    """One label or word for another, which mostly leaves the syntax whole."""
    found = list(re.finditer(r"(?<=[A-Z] )[a-z][\w.-]*", text))
    return _replaced(text, random.choice(found), random.choice(words)) if found else text


def by_line(random, text, words):
    lines = text.split("\n")
    lines[random.randrange(len(lines))] *= random.choice([0, 0, 2])
    return "\n".join(lines)


def by_tile(random, text, words):
    found = list(re.finditer(r"[─-╿]|--|\.\.", text))
    return _replaced(text, random.choice(found), random.choice(TRACK)) if found else text


def by_couple(random, text, words):
    """Add a couple that its block may have, in place of any that it has of that name."""
    blocks, opened = [], [(_file_form(), 0, {})]
    name = None
    for found in TOKEN.finditer(text):
        fields, _, names = opened[-1]
        if found[0] == "{":
            inner = next((each.fields for each in fields if each.name == name), None)
            opened.append((inner or [], found.end(), {}))
            blocks.append(opened[-1])
        elif found[0] == "}" and len(opened) > 1:
            opened.pop()
        elif re.fullmatch("[A-Z-]+", found[0]):
            name = found[0]
            names[name] = found
    fields, start, names = random.choice([opened[0], *(block for block in blocks if block[0])])
    field = random.choice(fields)
    added = couple(random, field, words)
    if field.name in names and not field.repeats:
        old = re.compile(r'[A-Z-]+ +("""[\s\S]*?"""|"[^"\n]*"|\{[^{}]*\}|\(.*\)|\S+)').match(
            text, names[field.name].start()
        )
        return _replaced(text, old, added) if old else text
    return f"{text[:start]} {added} {text[start:]}"


def by_text(random, text, words):
    found = list(re.finditer(r'"(?:[^"\\\n]|\\.)+"', text))
    if not found:
        return text
    old = random.choice(found)
    try:  # A controller's state is JSON within a string.
        new = json.dumps(by_item(random, json.loads(json.loads(old[0]))))
    except ValueError:
        new = random.choice(TEXTS)
    return _replaced(text, old, json.dumps(new))


BY_TEXT = [by_token, by_number, by_number, by_word, by_word, by_line, by_tile, by_text, *[by_couple] * 5]


def by_item(random, data):
    """Nested data with one item changed, dropped or doubled."""
    if isinstance(data, dict | list) and data and random.random() < 0.93:
        key = random.choice(list(data)) if isinstance(data, dict) else random.randrange(len(data))
        data, chance = data.copy(), random.random()
        if chance < 0.04:
            del data[key]
        elif chance < 0.08 and isinstance(data, list):
            data.append(data[key])
        else:
            data[key] = by_item(random, data[key])
        return data
    return odd_value(random)


def odd_value(random):
    odd = [None, True, "", "a", [], {}, [[]], [0, 0], [-1, -1], 0.5, 1e-300, 1e300, float("nan"), float("inf"), -0.5]
    whole = [each for each in WHOLE if each < 2**64]
    return random.choice(random.choice([odd, whole, range(-2, 40), list(tiles.CODES.values())]))


@cache
def _file_form():
    return world_fields.file_form(dialect_of(name).additions for name in sorted(registered_laws()))


def couple(random, field, words, depth=0):
    """A couple of the right form, with a value that its reader takes if one is soon found."""
    if field.others:
        names = random.sample([*words, *["closed", "slowness", "symbol"] * 9], 2)
        return f"{field.name} {{ {' '.join(f'{name} {value(random, words)}' for name in set(names))} }}"
    if field.fields is not None and (field.reader is None or random.random() < 0.5):
        share = min(0.4, 3 / (len(field.fields) + 1)) * (depth < 3)
        chosen = [each for each in field.fields if each.required or random.random() < share]
        label = "" if field.label.value == "none" else f"new{random.randrange(9)}"
        return f"{field.name} {label} {{ {'  '.join(couple(random, each, words, depth + 1) for each in chosen)} }}"
    for _ in range(25):
        source = Source("", f"{field.name} {value(random, words)}")
        try:
            (parsed,) = parse(source, Problems())
            if parsed.atoms:
                field.reader(parsed.atoms, source)
                break
        except (BadValue, ValueError, WorldError):
            continue
    return source.text


def value(random, words):
    match random.randrange(10):
        case 0 | 1 | 2:
            return number(random)
        case 3 | 4 | 5:
            return random.choice(words)
        case 6:
            return random.choice(["yes", "no", "east", f"{random.randrange(9)},{random.randrange(40)}"])
        case 7:
            return json.dumps(random.choice(TEXTS))
        case 8:
            return ", ".join(random.sample(words, 2))
    return f"({expression(random, words, words, random.randrange(3))})"


def expression(random, names, attributes, depth):
    def inner():
        return expression(random, names, attributes, random.randrange(depth))

    match random.randrange(5, 16) if depth else random.randrange(8) % 5:
        case 0 | 1:
            return random.choice(names)
        case 2:
            return str(random.choice([0, 1, 2, 45, -1, 0.5, "1e-99", 10**6, 10**9, 10**12, 10**18, -(10**18)]))
        case 3:
            return json.dumps(random.choice(["north", "say a", "1,1", *random.sample(TEXTS, 3), *names[-3:]]))
        case 4:
            return random.choice(["true", "false", "none", "[]", "tick", "world"])
        case 5 | 6 | 7:
            return f"({inner()} {random.choice(OPERATORS)} {inner()})"
        case 8 | 9 | 10:
            name, function = random.choice(list(FUNCTIONS.items()))
            count = random.randint(function.least, min(function.most, 3))
            return f"{name}({', '.join(inner() for _ in range(count))})"
        case 11 | 12:
            return f"({inner()}).{random.choice(attributes)}"
        case 13:
            return f"[{', '.join(inner() for _ in range(random.randrange(4)))}]"
        case 14:
            return f"({inner()} if {inner()} else {inner()})"
    return random.choice([f"(not {inner()})", f"-{inner()}", json.dumps(f"a {{{random.choice(names)}}}")])
