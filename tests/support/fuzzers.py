"""Fuzzers for the readers. Each makes one input from a seed and tries it, in the current folder.

An input may be accepted, or refused with an `EmurailError`. Whatever else is raised is a fault.
"""

import pickle
import pickletools
import re
import shutil
from functools import cache
from itertools import pairwise
from pathlib import Path
from random import Random

import msgpack
import mutations
from helpers import ROOT

import emurail
from emurail.flatland import RailEnvPersister
from emurail.flatland.io.exporter import export
from emurail.flatland.io.importer import blueprint_of
from emurail.flatland.io.reader import read_scenario
from emurail.flatland.io.safe_unpickler import unpack
from emurail.language.source_files import bundled_worlds
from emurail.laws.written import schema
from emurail.laws.written.builtin_properties import PROPERTIES
from emurail.world.actions import RuleError, Screen
from emurail.world.parts import Element
from emurail.world.perception import SIGHT, SOUND, UNPRINTABLE

LOOP = ROOT / "tests/worlds/passing-loop"
KIT = ROOT.parent / "shared/flatland/files"
LONGEST_MESSAGE = 100_000
PYTHON_WORDING = re.compile(r"Traceback|object at 0x|NoneType|[a-z]Error\b")
STAGE = """
WORLD { LAWS rail  ATTRIBUTES { mark 1 }  BUDGET 20000  REVERSING 2 }
TEMPLATE coin { ATTRIBUTES { mark 2 } }
ZONE line {
  MAP "╶──────╴"
  STATION halt { PLATFORM 0,6 }
  CELL cutting { AT 0,3 }
  TRAIN tram { START 0,1  HEADING east  TARGET halt  CONTROL greedy }
  SEAT desk { TRAINS tram }
  ROOM hall { POSITIONS door  CAPACITY 9 }
  EXIT lane { FROM hall  TO halt  BACK inside }
  ELEMENT box { LOCATION hall  CAPACITY 2  ENTERABLE yes }
  ROOM lining { WITHIN box }
  ELEMENT penny { LIKE coin  LOCATION box }
  ELEMENT cat { LOCATION hall  CAPACITY 1  PERCEIVES sight, sound, feel  CONTROL random }
}
ZONE yard { GRID { ROWS 2  COLUMNS 2 } }
"""
STAGE_NAMES = [
    "coin",
    "line",
    "yard",
    "halt",
    "cutting",
    "tram",
    "desk",
    "hall",
    "lane",
    "box",
    "lining",
    "penny",
    "cat",
]
RAIL_PROPERTIES = ["state", "speed", "broken", "station", "target", "deadline", "late", "driver", "platforms", "trains"]


def attempt(name, seed):
    """How many inputs were accepted, and how many refused. Only `commands` makes more than one of a seed."""
    try:
        return FUZZERS[name](Random(seed)) or (1, 0)
    except emurail.EmurailError as refusal:
        check_message(refusal)
        return 0, 1


def check_message(refusal):
    message = str(refusal)
    assert 0 < len(message) < LONGEST_MESSAGE, f"a message of {len(message)} characters"
    assert not PYTHON_WORDING.search(message), message


def exercise(simulation, ticks=4):
    """A world that has loaded runs, can be drawn, and comes back from a save as it was."""
    for _ in range(ticks):
        simulation.step()
    simulation.world.picture(Screen())
    simulation.metrics()
    shutil.rmtree("again", ignore_errors=True)
    try:
        simulation.save("again")
        digest = emurail.load("again").digest()
    except emurail.EmurailError as refusal:
        raise AssertionError(f"the save is refused: {refusal}") from refusal
    assert digest == simulation.digest(), "the save has another digest"


def words_of(text):
    return sorted(set(re.findall(r"\b[a-z][a-z0-9.-]*[a-z0-9]\b|\b[0-9]{8,}\b", re.sub(r'#.*|"[^"]*"', "", text))))


def files_of(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in sorted(folder.rglob("*.emud"))}


@cache
def world_seed(name, tick):
    """The files of a bundled world, or of its save at a tick, and the words in them."""
    folder = bundled_worlds().get(name, LOOP)
    files = files_of(folder)
    if tick:
        simulation = emurail.load(folder, settings={"repeat": True} if name == "first" else {})
        if name in ("junction", "crosslink", "rescue"):
            visitor = arrive(simulation.world)
            simulation.world.schedule(simulation.world.read(visitor, openings(name)[-1]))
        while simulation.tick < tick and not simulation.ended:
            simulation.step()
        files = {**simulation.files(), "save.json": b"{}"}
    return files, words_of("\n".join(data.decode() for path, data in files.items() if path.endswith(".emud")))


def worlds(random):
    small = ["loop", "first", "wumpus", "woods1", "office", "rescue"]
    name = random.choice([*small * 4, "junction", "junction", "crosslink", "classroom", "maze4", "woods2", "santa-fe"])
    files, words = world_seed(name, random.choice([0, 3, 12, 12, 40]))
    files = dict(files)
    for _ in range(random.choice([1, 1, 1, 2, 3])):
        (path,) = random.choices(list(files), [min(len(data), 3000) + 200 for data in files.values()])
        if random.random() < 0.01:
            files[path] = b""
        elif random.random() < 0.1 or not path.endswith(".emud"):
            files[path] = mutations.by_byte(random, files[path])
        else:
            text = random.choice(mutations.BY_TEXT)(random, files[path].decode(errors="replace"), words)
            files[path] = text.encode(errors="replace")
    shutil.rmtree("input", ignore_errors=True)
    for path, data in files.items():
        Path("input", path).parent.mkdir(parents=True, exist_ok=True)
        Path("input", path).write_bytes(data)
    exercise(emurail.load("input"))


def expressions(random):
    attributes = sorted({*(each.name for each in PROPERTIES), *RAIL_PROPERTIES})

    def any_value(names=("actor", "here", *STAGE_NAMES)):
        text = mutations.expression(random, names, [*attributes, *["mark"] * 5], random.choice([0, 0, 1, 1, 2, 3]))
        if random.random() < 0.05:
            text = mutations.by_byte(random, text.encode()).decode(errors="replace")
        return f"({text})"

    def change():
        owner = random.choice([*STAGE_NAMES, "world", "here", any_value()])
        name = random.choice(["mark", "mark", "name", "description", "hidden", "fixed", "broken", "closed", "slowness"])
        return f"({owner}.{name} {random.choice(['=', '=', '+=', '-='])} {any_value()})"

    def effect(field):
        if field.name == "SET":
            return f"SET {change()}"
        if field.name == "LET":
            return f"LET (kept = {any_value()})  THEN {{ SET (world.mark = kept) }}"
        if given := {"CHANNEL": "sound", "SKILLS": "go", "THROUGH": "exits, containers"}.get(field.name):
            return f"{field.name} {given}"
        if field.fields is None or (field.name == "ELSE" and field.reader):
            return f"{field.name} {any_value()}"
        inner = [each for each in field.fields if each.required or random.random() < 1 / len(field.fields)]
        return f"{field.name} {'item' * (field.name == 'EACH')} {{ {'  '.join(map(effect, inner))} }}"

    effects = "  ".join(effect(random.choice(schema.EFFECTS)) for _ in range(random.choice([1, 1, 2])))
    law = random.choice(
        [
            *[f"REACTION trial {{ EVERY 1  WHO {random.choice(['cat', 'cat', 'tram', 'box'])}  {effects} }}"] * 5,
            *[f"REACTION trial {{ EVERY 1  WHO cat  SET (world.mark = {any_value()})  SET {change()} }}"] * 3,
            f"ACTION trial {{ ARGUMENT what {{ AMONG {any_value()} }}  DELAY {any_value()}  {effects} }}",
            f"METRIC trial {{ VALUE {any_value(STAGE_NAMES)} }}",
            f"ENDING {{ WHEN {any_value(STAGE_NAMES)}  TEXT {any_value(STAGE_NAMES)} }}",
            "ELEMENT dog { LOCATION hall  CONTROL trial }  BEHAVIOUR trial { MEMORY { mark 0 } "
            f"RULE {{ SET (mark = {any_value(['mark', 'heard'])})  DO wait }} }}",
        ]
    )
    sense = f"SENSE feel {{ VALUE {any_value() if random.random() < 0.15 else 1} }}"
    Path("input.emud").write_text(f"{STAGE}{law}\n{sense}\n", encoding="utf-8")
    exercise(emurail.load("input.emud"))


def arrive(world):
    """A visitor, made as the server makes one, or else the world's player."""
    visitor = world.player
    if visitor is None:
        model = world.newcomer or Element(0)
        if not world.newcomer:
            model.channels, model.capacity = frozenset({SIGHT, SOUND}), 8
        visitor = world.create(model, world.parts.void)
        visitor.name, visitor.visitor, visitor.control = "Ada", True, ""
        world.parts.move(visitor, world.entrance or world.parts.rooms()[0])
    world.perceptions.listen(visitor)
    return visitor


def openings(name):
    """The ways for a visitor to begin: on foot, driving, and in a seat."""
    seats = {"junction": ["drive comet", "dispatch main"], "crosslink": ["drive n1", "dispatch north"]}
    return ["wait", *{**seats, "rescue": ["guide 2"]}.get(name, [])]


class Visit:
    """One visitor's run of lines. Its world lasts for many lines, since most need something to have gone before."""

    def __init__(self, random):
        name = random.choice(["junction", "junction", "crosslink", "crosslink", "office", "office", "wumpus", "rescue"])
        self.simulation = emurail.load(
            name, random.randrange(9), settings={"repeat": True} if name == "junction" else {}
        )
        self.visitor, self.words = arrive(self.simulation.world), world_seed(name, 0)[1]
        self.take(random.choice(openings(name)), Screen())
        for _ in range(random.choice([0, 10, 40])):
            self.simulation.step()

    def line(self, random):
        world = self.simulation.world
        if random.random() < 0.2:
            return random.choice(world.open_commands(self.visitor) or ["wait"])
        verb = random.choice([*world.commands, *world.questions, *random.sample(self.words, 2)])
        parts = list(world.parts)
        rest = []
        for _ in range(random.choice([0, 0, 1, 1, 1, 2, 2, 3])):
            part = random.choice(parts)
            cell = (
                f"{world.parts.zone(part).label}." * random.randrange(2)
                + f"{random.randrange(12)},{random.randrange(60)}"
            )
            odd = [
                random.choice(mutations.TEXTS),
                mutations.number(random),
                random.choice(["in", "to", "all", "ascii"]),
            ]
            rest.append(random.choice([*[part.label] * 3, part.title, str(part.id), cell, *odd]))
        line = " ".join([verb, *rest])
        if random.random() < 0.05:
            line = mutations.by_byte(random, line.encode(errors="replace")).decode(errors="replace")
        return line

    def take(self, line, screen):
        world = self.simulation.world
        verb, _, said = line.partition(" ")
        if question := world.questions.get(verb):
            told = [question.answer(self.visitor, said.strip(), screen)]
        else:
            world.schedule(world.read(self.visitor, line))
            self.simulation.step()
            while world.is_busy(self.visitor) and not self.simulation.ended:
                self.simulation.step()
            told = [event.text for event in world.perceptions.take(self.visitor)]
        for text in told:
            assert not UNPRINTABLE.search(re.sub(r"\x1b\[[0-9;]*m", "", text)), f"{line!r} is answered with {text!r}"


def commands(random, lines=150):
    """Returns how many lines were accepted, and how many refused."""
    visit, refused = Visit(random), 0
    sides = [0, 1, 2, 5, 24, 80, 80, 200, 65535, -1]
    for _ in range(lines):
        line = visit.line(random)
        screen = Screen(random.choice(sides), random.choice(sides), random.random() < 0.5, random.random() < 0.5)
        try:
            visit.take(line, screen)
        except emurail.EmurailError as refusal:
            assert not isinstance(refusal, RuleError | emurail.ControllerError), f"{line!r} leads to {refusal}"
            check_message(refusal)
            refused += 1
        except Exception as fault:
            fault.add_note(f"The line was {line[:200]!r}, on {screen}.")
            raise
    visit.simulation.release_visitors()
    exercise(visit.simulation, ticks=0)
    return lines - refused, refused


@cache
def flatland_seeds():
    """Exports, at the start and under way; files in Flatland's two older layouts; and the kit's, if it is there."""
    seeds = []
    for world, tick in ((LOOP, 0), (LOOP, 14), (emurail.generate(trains=3, stops=1, breakdown_interval=50), 0)):
        simulation = emurail.load(world)
        while simulation.tick < tick:
            simulation.step()
        Path("seed.pkl").unlink(missing_ok=True)
        export(simulation.world, Path("seed.pkl"), lossy=True)
        seeds.append(Path("seed.pkl").read_bytes())
    grid, speed = [[int(code) for code in row] for row in unpack(seeds[0])["grid"]], {"speed": 0.5}
    older = {"agents": [[[1, 1], 1, 1, [1, 15], False, speed, {}, 0, None, 0, None, None]], "max_episode_steps": 90}
    oldest = {"agents_static": [[[1, 1], 1, [1, 15], False, speed, {}]]}
    luck = {"malfunction": [0.02, 2, 5], "np_random_state": ["MT19937", list(range(624)), 3, 0, 0.0]}
    seeds += [msgpack.packb({"grid": grid, **layout, **more}) for layout in (older, oldest) for more in ({}, luck)]
    return seeds * 2 + [path.read_bytes() for path in sorted(KIT.glob("*.[pm][kp][lk]"))]


def by_opcode(random, data):
    """A pickle with one of its numbers replaced by any plain value."""
    codes = list(pickletools.genops(data))
    numbers = [index for index, (code, _, _) in enumerate(codes) if re.match("BININT|BINFLOAT|NONE|NEW[TF]", code.name)]
    # Most numbers stand in long runs, in the grid and the random state. The others say more.
    lone = [middle for low, middle, high in zip(numbers, numbers[3:], numbers[6:], strict=False) if high - low > 11]
    index = random.choice(random.choice([numbers, lone or numbers, lone or numbers]))
    piece = pickle.dumps(mutations.odd_value(random), protocol=2)
    piece = pickletools.optimize(piece)[2:-1]
    pieces = [data[start:end] for (code, _, start), (_, _, end) in pairwise(codes)]
    pieces[index] = piece
    return b"".join(each for each in pieces if each[:1] != pickle.FRAME) + pickle.STOP


def flatland_files(random):
    data = random.choice(flatland_seeds())
    if random.random() < 0.25:
        data = mutations.by_byte(random, data)
    elif data.startswith(pickle.PROTO):
        data = by_opcode(random, data)
    else:
        data = msgpack.packb(mutations.by_item(random, msgpack.unpackb(data, strict_map_key=False)))
    Path("input.pkl").write_bytes(data)
    if random.random() < 0.3:
        env, _ = RailEnvPersister.load_new("input.pkl")
        if not env.dones["__all__"]:
            env.step(dict.fromkeys(env.get_agent_handles(), 2))
    else:
        blueprint = blueprint_of(read_scenario("input.pkl"), "input", draw_afresh=random.random() < 0.3)
        exercise(emurail.load(blueprint))


def warm_up():
    """Compile the kernels, so that no input is blamed for the time that it takes."""
    for name in ("junction", "crosslink"):
        world_seed(name, 40)
    flatland_seeds()
    RailEnvPersister.load_new("seed.pkl")[0].step({})


FUZZERS = {each.__name__: each for each in (worlds, expressions, commands, flatland_files)}
