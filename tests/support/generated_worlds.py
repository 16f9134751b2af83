"""Random worlds with written laws, which between them use every effect, function, property and built-in command.

Expressions are built by type, so that most rules run. A few get a value of the wrong type, or a small budget.
"""

from random import Random

from emurail.language.blueprint import Blueprint

DIRECTIONS = ("north", "east", "south", "west")
TEMPLATES = ("coin", "crate", "imp")
THINGS = ("lamp", "chest", "key", "cart")
POPULATION = "count(all(coin) + all(crate) + all(imp))"
COMMANDS = ("go", "enter", "exit", "take", "drop", "give", "open", "close", "lock", "unlock")

# The forms of each type. `<type>` stands for an expression of that type.
FORMS = {
    "number": [
        *("<whole>", "<whole>", "(<number> / <positive>)", "(<number> * 0.3)", "(<number> + <number>)"),
        *("(<number> - <truth>)", "(<number> % <positive>)", "(<number> % -2.5)", "abs(<number>)", "<element>.score"),
        *("sum(<numbers>, <number>)", "(min(<numbers>, <number>) + 0)", "(max(<numbers>) + 0)", "(-<number>)"),
    ],
    "whole": [
        *("<digit>", "tick", "(<part>.n + 0)", "count(<list>)", "count(<text>)", "floor(<number>)", "round(<number>)"),
        *("roll(-1, <positive>)", "(<whole> * <digit>)", "(<whole> % 5)", "(<square>.row + <square>.column)"),
        *("(distance(<located>, <located>) + 0)", "(<element>.load + <element>.size + <element>.capacity)"),
        *("(<place>.load + <place>.capacity)", "(<exit>.length + 0)", "(<element>.id % 7)", "(<part>.id % 11)"),
    ],
    "positive": ["1", "2", "3", "(1 + count(<elements>) % 3)"],
    "digit": ["0", "1", "2", "3", "4", "7"],
    "truth": [
        *("true", "false", "(<number> < <number>)", "(<number> >= <number>)", "(<number> > 1)", "(<whole> <= 2)"),
        *("(<any> == <any>)", "(<any> != <any>)", "(<any> == none)", "(none != <any>)", "(<any> in <list>)"),
        *("(<text> in <text>)", "(not <any>)", "(<truth> and <truth>)", "(<truth> or <truth>)", "chance(0.5)"),
        *("has(<places>, <what>)", "holds(<located>, <what>)", "is(<any>, <what>)", "(<part>.flag == true)"),
        *("(not <element>.hidden)", "(not <element>.fixed)", "(not <element>.finished)", "(not <part>.closed)"),
        *("(not <square>.wall)", "(not <element>.visitor)", "(<text> == <text>)", "(<elements> == <elements>)"),
    ],
    "text": [
        *('"red"', '"Blue Sky"', '""', '"12"', '"Ölig"', "<direction>", '"a{<plain>}b"', "(<text> + <text>)"),
        *("join(<plains>)", 'join(<plains>, ", ")', "lower(<ascii>)", '(<part>.word or "no")', '"{<plains>}"'),
        *('(<place>.name or "")', '(<part>.label or "x")', '(<element>.template or "")', '(<square>.key or "")'),
        *(
            '(<element>.position or "")',
            '(<part>.description or "")',
            "join(<element>.skills)",
            "join(<place>.positions)",
        ),
    ],
    "ascii": ['"Red"', '"green"', '"x{<whole>}Y"', "<direction>"],
    "plain": ["<whole>", "<truth>", "none", "<place>", "<agent>"],
    "plains": ["[<plain>, <plain>]", "[<plain>, <ascii>, <plain>]", "range(1, <digit>)", "around(<square>).key"],
    "direction": ['"north"', '"East"', '"south"', '"west"', "turned(<direction>, 90)", 'pick(["west", "south"])'],
    "numbers": [
        "[1, 2.5]",
        "range(<digit>, <digit>)",
        "<elements>.n",
        "[<number>, <number>]",
        "(<numbers> where it > 1)",
    ],
    "agent": ["ann", "ann", "actor"],
    "element": [
        *("<agent>", "<agent>", "<thing>", "find(<places>, <what>)", "pick(<elements>)", "first(<elements>)"),
        *("item(<elements>, <digit> - 2)", "<part>.friend", 'part("lamp")', "(<element> if <truth> else <element>)"),
        "<place>.container",
    ],
    "thing": THINGS,
    "elements": [
        *("all(<template>)", "all(<element>)", "(<place>.contents + [])", "(<element>.contents + [])"),
        *("neighbours(<element>)", "neighbours(<elements>)", "(<elements> where <keeps>)", "[<element>, <elements>]"),
        *("(<elements> + <elements>)", "(<elements> - <element>)", "(<part>.crew + [])", "(<places>.contents + [])"),
    ],
    "keeps": ["it.n > 1", "not it.hidden", "chance(0.7)", "is(it, <what>)", "it != <element>", "<truth>"],
    "template": [*TEMPLATES, '"Coin"', 'pick(["coin", "Imp"])'],
    "what": ["<template>", "<element>", "[<template>, <template>]", "<elements>"],
    "square": [
        *("square(0, 0)", "square(<digit> - 1, <digit>)", "square(1, 1, field)", "pick(around(square(1, 1)))"),
        *("square(here.row - 1, here.column + 1)", "square(here.row, here.column - 2)"),
    ],
    "place": [
        *("hall", "yard", "cab", "chest", "cart", "pick(rooms())", "pick(rooms())", "(<element>.location or hall)"),
        *("(beyond(<place>, <direction>) or yard)", '(beyond(<place>, "up") or hall)', "(<exit>.destination or hall)"),
        *("(<exit>.origin or yard)", "(<square> or hall)", "(first(<places>) or hall)"),
    ],
    "places": [
        *("[<place>]", "[<place>, <place>]", "beside(<place>)", "line(<place>, <direction>)", "around(<square>)"),
        *("rooms(field)", "rooms(none)", "(rooms() where it.n)", "(rooms() where has(it, <what>))"),
    ],
    "exit": ["pick(hall.exits)", "first(pick(rooms()).exits)", "gate"],
    "located": ["<element>", "<place>", "ann"],
    "part": ["<element>", "<element>", "<place>", "world", "field", "gate"],
    "parts": [
        "<part>",
        "<part>",
        "<elements>",
        "<places>",
        "[hall.exits, yard.exits] where it.length > 1 or it.openable",
    ],
    "list": ["<elements>", "<places>", "<numbers>", "<plains>", "[<text>, <text>]", "(<part>.bag + [])"],
    "any": ["<number>", "<truth>", "<text>", "<element>", "<place>", "<list>", "none", "<part>.bag", "<exit>"],
}
LEAVES = {
    **{
        "number": "0.5",
        "whole": "2",
        "positive": "2",
        "truth": "true",
        "text": '"red"',
        "ascii": '"Red"',
        "plain": "3",
    },
    **{"plains": "[1, 2]", "direction": '"east"', "numbers": "[1, 2]", "element": "<agent>", "keeps": "it.n"},
    **{"elements": "all(<template>)", "what": "<template>", "square": "square(1, 0)", "place": "pick(rooms())"},
    **{"places": "[hall, yard]", "exit": "gate", "part": "<agent>", "parts": "<agent>", "list": "[1, 2]", "any": "1"},
}
ATTRIBUTES = {
    **{"n": "whole", "x": "number", "flag": "truth", "word": "text"},
    **{"friend": "element", "crew": "elements", "bag": "any", "closed": "truth"},
}


class _Writer:
    def __init__(self, seed):
        self.rng = rng = Random(seed)
        self.slips = rng.choice([0] * 9 + [0.01])  # The chance that an expression has the wrong type.
        self.variables, self.names = {}, 0
        self.effect_kinds = rng.sample(self.EFFECTS, rng.randint(6, len(self.EFFECTS)))
        self.actions = [f"act{number}" for number in range(rng.randint(1, 4))]
        self.commands = [each for each in COMMANDS if rng.random() < 0.4]
        self.lines = ['"wait 2"', '"say Hello there"', '"go north"', '"up"', '"exit"', '"east"']

    def chance(self, probability):
        return self.rng.random() < probability

    def maybe(self, probability, template):
        return self.fill(template) if self.chance(probability) else ""

    def fill(self, template, depth=3):
        """Replace each `<type>` in a text by an expression."""
        first, *others = template.split("<")
        for piece in others:
            kind, bracket, rest = piece.partition(">")
            first += self.expression(kind, depth) + rest if bracket and kind in FORMS else f"<{piece}"
        return first

    def expression(self, kind, depth):
        if (named := [name for name, own in self.variables.items() if own == kind]) and self.chance(0.5):
            return self.rng.choice(named)
        if kind not in ("digit", "direction", "template", "plain", "whole", "ascii") and self.chance(self.slips):
            kind = "any"
        is_leaf = kind in LEAVES and (depth <= 0 or self.chance(0.1))
        form = LEAVES[kind] if is_leaf else self.rng.choice(FORMS[kind])
        if form == "actor" and "actor" not in self.variables:
            return "ann"
        if "here." in form and "here" not in self.variables:
            return "square(0, 1)"
        if "{" in form:  # Quotes cannot nest.
            while (text := self.fill(form, depth - 1)).count('"') > 2:
                pass
            return text
        return self.fill(form, depth - 1)

    def declare(self, kind):
        self.names += 1
        self.variables[f"v{self.names}"] = kind
        return f"v{self.names}"

    def block(self, depth, most=3, **variables):
        outer = self.variables
        self.variables = outer | variables
        kinds = [each for each in self.effect_kinds if depth or each not in ("if_", "each", "then")]
        effects = [
            getattr(self, self.rng.choice(kinds or ["set"]))(depth - 1) for _ in range(self.rng.randint(1, most))
        ]
        self.variables = outer
        return "\n".join(effects)

    # Effects

    EFFECTS = (
        *("require", "let", "set", "set", "set", "temporarily", "move", "move", "create", "destroy", "tell", "emit"),
        *("reward", "do", "skills", "finish", "end", "if_", "if_", "each", "then"),
    )

    def require(self, depth):
        return self.fill('REQUIRE { THAT (<truth> or chance(0.7))  ELSE "No {<plain>}." }', 0)

    def let(self, depth):
        changeable = [
            name for name, kind in self.variables.items() if name[0] == "v" and kind in ("number", "elements")
        ]
        if changeable and self.chance(0.5):
            name = self.rng.choice(changeable)
            return self.fill(f"SET ({name} {self.rng.choice('+- ').strip()}= <{self.variables[name]}>)")
        kind = self.rng.choice(["number", "text", "element", "elements", "place", "truth"])
        value = self.fill(f"<{kind}>")
        return f"LET ({self.declare(kind)} = {value})"

    def _assignment(self):
        if self.chance(0.1):
            forms = ["<element>.hidden = <any>", "<element>.fixed = <truth>", "<element>.description = <text>"]
            return self.fill(f"SET ({self.rng.choice(forms)})")
        name, kind = self.rng.choice(list(ATTRIBUTES.items()))
        sign = self.rng.choice(["=", "+=", "-="]) if name in ("n", "x") else "="
        owner = self.fill(self.rng.choice(["(<parts>)", "(<element>)", "<agent>", "world"]))
        return self.fill(f"SET ({owner}.{name} {sign} <{kind}>{' % 9' * (name in ('n', 'x'))})")

    def set(self, depth):
        return self._assignment()

    def temporarily(self, depth):
        return f"TEMPORARILY {{ FOR ({self.fill('<positive>')})  {self._assignment()}  {self._assignment()} }}"

    def move(self, depth):
        if self.chance(0.15):
            return self.fill('MOVE { WHAT (<element>)  TO hall  POSITION (pick(["door", "stairs", none])) }')
        what = (
            ""
            if "actor" in self.variables and self.chance(0.4)
            else self.rng.choice(["WHAT (<element>)", "WHAT (<elements>)"])
        )
        return self.fill(f"MOVE {{ {what}  TO (<place>) }}")

    def create(self, depth):
        like = self.rng.choice([*TEMPLATES, '(pick(["coin", "crate"]))'])
        place = "" if "here" in self.variables and self.chance(0.3) else self.fill("IN (<place>)")
        if self.chance(0.5):
            return f"IF {{ THAT ({POPULATION} < 9)  CREATE {{ LIKE {like}  {place} }} }}"
        return f"REQUIRE ({POPULATION} < 12)  CREATE {self.declare('element')} {{ LIKE {like}  {place} }}"

    def destroy(self, depth):
        forms = ["pick(all(<template>))", "[<element>, <elements>] - [ann, cart, chest]", 'part("bob")']
        return self.fill(f"DESTROY ({self.rng.choice(forms)})")

    def tell(self, depth):
        return self.fill(
            f"TELL {{ TEXT (<text> if <truth> else <any>)  WHO (<{self.rng.choice(['element', 'elements'])}>) }}"
        )

    def emit(self, depth):
        couples = [
            f"CHANNEL {self.rng.choice(['smell', 'smell', 'sound', 'sight'])}",
            self.fill(f"TEXT (<ascii>)  AT ({self.rng.choice(['<located>', '<places>', 'world', 'field'])})"),
            self.maybe(0.7, "RANGE (<digit>)"),
            self.maybe(0.4, "THROUGH exits, containers"),
            self.maybe(0.3, "PASSES (not it.flag or chance(0.5))"),
            self.maybe(0.3, "FAR (<ascii>)"),
            self.maybe(0.3, "EXCEPT (<elements>)"),
        ]
        return f"EMIT {{ {'  '.join(couples)} }}"

    def reward(self, depth):
        who = "" if "actor" in self.variables and self.chance(0.6) else "WHO ([ann, <element>])"
        return self.fill(f"REWARD {{ AMOUNT (<number> % 10)  {who} }}")

    def _line(self):
        lines = [*self.lines, '"simple"', '"turn left"', '"right"']
        return self.rng.choice(
            [self.rng.choice(lines), f"pick([{', '.join(self.rng.sample(lines[:3] + lines[6:], 3))}])"]
        )

    def do(self, depth):
        who, line = "(all(imp) where not it.fixed)", self._line()
        if line in ('"up"', '"east"'):
            way = "up" if line == '"up"' else "east"
            who = f'({who} where beyond(it.location, "{way}"))'
        return f"DO {{ WHO {who}  COMMAND ({line}) }}"

    def skills(self, depth):
        skills = ", ".join(self.rng.sample([*self.actions, "take", "go", "wait", "common", "secret"], 2))
        return self.fill(f"{self.rng.choice(['LEARN', 'FORGET'])} {{ SKILLS {skills}  WHO ([<element>] - all(imp)) }}")

    def finish(self, depth):
        return self.fill("IF { THAT (chance(0.2))  FINISH (<element>) }")

    def end(self, depth):
        return self.fill("IF { THAT (chance(0.1))  END (<text>) }")

    def if_(self, depth):
        otherwise = f"ELSE {{ {self.block(depth)} }}" if self.chance(0.5) else ""
        return f"IF {{ THAT ({self.fill('<truth>')})\n{self.block(depth)}\n{otherwise} }}"

    def each(self, depth):
        listed, kind = self.rng.choice([("<elements>", "element"), ("range(1, 3)", "whole"), ("beside(yard)", "place")])
        self.names += 1
        name = f"i{self.names}"
        return f"EACH {name} {{ OF ({self.fill(listed, 2)})\n{self.block(depth, 2, **{name: kind})} }}"

    def then(self, depth):
        return f"THEN {{ {self.maybe(0.7, 'AFTER (<positive>)')}\n{self.block(depth)} }}"

    # Definitions

    def action(self, name):
        self.variables, arguments = {"actor": "agent", "here": "place"}, []
        forms = [
            *(("AMONG north, east, south, west", "direction"), ("AMONG (range(1, <positive>))", "whole")),
            *(("AMONG (<elements>)", "element"), ("TAKES thing", "element"), ("TAKES exit", "exit")),
            *(("AMONG ([<plain>, <ascii>, 0.25])", "any"), ("AMONG 1, 2", "whole")),
        ]
        for number in range(self.rng.choice([0, 0, 1, 1, 2])):
            form, kind = self.rng.choice(forms)
            arguments.append(
                f"ARGUMENT a{number} {{ {self.fill(form, 2)}  {'AFTER with' * (number and self.chance(0.5))} }}"
            )
            self.variables[f"a{number}"] = kind
        delay = self.maybe(0.25, "DELAY (<positive>)") + self.maybe(0.3, "  REQUIRE (tick % 3 != 1)")
        return f"ACTION {name} {{ {' '.join(arguments)}  {delay}\n{self.block(2, 5)} }}"

    def reaction(self, name):
        causes = {
            **{"entering": {"origin": "any"}, "take": {"thing": "element"}, "drop": {"thing": "element"}},
            **{"give": {"receiver": "element"}, "open": {"thing": "any"}, "say": {"text": "text"}, "act0": {}},
            **{
                "smell": {"text": "text", "source": "element"},
                "sound": {"text": "text"},
                "sight": {"source": "element"},
            },
        }
        if self.chance(0.35):
            who = self.rng.choice(["", "WHO imp", "WHO ([ann, coin])"])
            self.variables, cause = {"actor": "agent"} if who else {}, f"EVERY {self.rng.randint(1, 4)}  {who}"
        else:
            trigger, given = self.rng.choice(list(causes.items()))
            self.variables = {}
            cause = f"ON {trigger}  {self.maybe(0.3, 'WHO ([ann, <what>])')}"
            self.variables = {"actor": "agent", **given}
        # Reactions that set one another off would multiply without end.
        guard = "IF { THAT (world.fired < 40)  SET (world.fired += 1)"
        conditions = f"{self.maybe(0.4, 'WHEN (<truth>)')}  {self.maybe(0.3, 'AFTER (<positive>)')}"
        return f"REACTION {name} {{ {cause}  {conditions}\n{guard}\n{self.block(1)} }} }}"

    def senses(self):
        self.variables = {"actor": "agent", "here": "place"}
        everything = "[ann, lamp, chest, key, cart, all(coin), all(crate), all(imp)]"
        properties = [f"{everything}.{name}" for name in ("location", "position", "hidden", "score")]
        attributes = [f"[{everything}, rooms(), world, gate].{name}" for name in ATTRIBUTES]
        return {
            "mood": self.fill("VALUE (<any>)  AMONG 1, 2, red, yes"),
            "level": self.fill("VALUE (<number>)"),
            "tally": self.fill("VALUE (<numbers> where it)  LENGTH 60"),
            "code": self.fill("VALUE (join(range(1, <digit>)))  LENGTH 7"),
            "label": self.fill('VALUE ("s" + <text>)'),
            # These two show the state of the world.
            "places": f'VALUE (["at", {", ".join(properties)}])',
            "values": f'VALUE (["with", {", ".join(attributes)}])',
        }

    def behaviour(self):
        rules = [
            *(
                "WHEN (level > 1 and chance(0.5))  SET (seen += 1)",
                "WHEN (tick % 4 == 0)  SET (log = [tick, first(log)])",
            ),
            *("WHEN (reward > 0 or score > 9)  DO simple", "WHEN (chance(0.5))  DO (pick(commands))"),
            *(f"WHEN (seen % 3 == 1)  DO ({self._line()})", 'WHEN (location == "hall" and "up" in exits)  DO up'),
            *(
                'WHEN (count(things) > count(carrying))  DO "turn {pick([\\"left\\", \\"right\\"])}"',
                "WHEN (count(log) > 1)  DO wait",
            ),
        ]
        rules = [rule for rule in rules if '("up")' not in rule and '("east")' not in rule]
        chosen = "\n".join(f"RULE {{ {rule} }}" for rule in self.rng.sample(rules, self.rng.randint(1, 5)))
        return f"BEHAVIOUR mischief {{ MEMORY {{ seen 0  log none }}\n{chosen} }}"

    def world(self):
        rng, senses = self.rng, self.senses()
        skills = ", ".join([*self.actions, *self.commands, *["common"] * self.chance(0.15)])
        perceives = ", ".join([*senses, *(each for each in ("sight", "sound", "smell") if self.chance(0.4))])
        body = f"CAPACITY 3  SKILLS {skills}  PERCEIVES {perceives}"
        is_alone = self.chance(0.6)
        self.variables = {}
        at_once = f"{self.set(0)}  {self.set(0)}  CREATE {{ LIKE coin  IN (pick(rooms())) }}"
        setup = f"SETUP {{ THEN {{ {self.block(1, 4)} }}  {at_once} }}"
        ending = self.maybe(0.3, "ENDING { WHEN (tick > 5 and <truth>)  TEXT (<text>) }")
        return "\n".join(
            [
                f"WORLD {{ LIMIT {rng.choice([6, 15, 30])}  {'PLAYER ann' * is_alone}",
                self.maybe(0.3, "SIMULTANEOUS yes"),
                f"  {self.maybe(0.3, 'WAIT-ACTION no')}  {f'BUDGET {rng.randint(300, 2000)}' * self.chance(0.08)}",
                "  ATTRIBUTES { n 1  x 0.5  flag no  word none  friend none  crew none  bag none  fired 0 } }",
                self.layout(),
                f"ELEMENT ann {{ LOCATION {rng.choice(['hall', 'field.1,0'])}  CONTROL random  {body} }}",
                "" if is_alone else f"ELEMENT bob {{ LOCATION hall  CONTROL random  SIZE 2  {body} }}",
                "CHANNEL smell { }",
                "ACTION simple { SET (actor.n = (actor.n + 1) % 5) }",
                "ACTION turn { ARGUMENT way { AMONG left, right }  SET (actor.word = way) }",
                "ACTION secret { SPECIAL yes  REWARD 1 }",
                "SCHEDULE { AT 2  DO turn  BY ann  WITH { way left } }" * self.chance(0.2),
                setup,
                ending,
                self.fill("METRIC outcome { VALUE (<number>) }"),
                *(f"SENSE {name} {{ {couples} }}" for name, couples in senses.items()),
                *map(self.action, self.actions),
                *(self.reaction(f"r{number}") for number in range(rng.randint(0, 4))),
                self.behaviour(),
            ]
        )

    def layout(self):
        return f'''
        ZONE field {{
          GRID {{
            MAP """
              ..#.
              .c..
              #..i
            """
            NEIGHBOURS {self.rng.choice([4, 8])}  {self.maybe(0.4, "WRAP yes")}
            LEGEND {{ KEY "#"  WALL yes  NAME "a wall" }}
            LEGEND {{ KEY "c"  HOLDS coin  ATTRIBUTES {{ n 2 }} }}
            LEGEND {{ KEY "i"  HOLDS imp  ATTRIBUTES {{ bag 1, 2 }} }}
          }}
        }}
        ROOM hall {{ NAME "the hall"  POSITIONS door, stairs }}
        ROOM yard {{ {self.maybe(0.5, "CAPACITY 5")} }}
        ROOM cab {{ WITHIN cart }}
        EXIT gate {{
          FROM hall  TO yard  NAME up  BACK down  ATTRIBUTES {{ opens-with key  {self.maybe(0.5, "closed yes")} }}
        }}
        EXIT {{ FROM yard  TO field.0,0  NAME east  BACK out  LENGTH {self.rng.choice([1, 2])} }}
        EXIT {{ FROM hall  TO field.2,2  NAME north  BACK indoors }}
        EXIT {{ FROM cab  TO chest  NAME hatch }}
        TEMPLATE coin {{ NAME "a coin"  ATTRIBUTES {{ n 1  crew ([lamp, key]) }} }}
        TEMPLATE crate {{ NAME "a crate"  CAPACITY 2  SIZE 2  PERCEIVES smell  ATTRIBUTES {{ openable yes }} }}
        TEMPLATE imp {{
          NAME "an imp"  CAPACITY 1  CONTROL {self.rng.choice(["mischief"] * 5 + ["random"] * 2 + ["none"])}
           HIDDEN yes  SKILLS common, give
          PERCEIVES level, smell, sound, sight
        }}
        ELEMENT lamp {{ NAME "a lamp"  LOCATION hall  POSITION stairs  ATTRIBUTES {{ friend (key) }} }}
        ELEMENT key {{ NAME "a key"  LOCATION {self.rng.choice(["chest", "hall", "ann"])} }}
        ELEMENT chest {{ NAME "a chest"  LOCATION hall  CAPACITY 3  SIZE 2  ATTRIBUTES {{ opens-with key }} }}
        ELEMENT cart {{ NAME "a cart"  LOCATION hall  CAPACITY 6  SIZE 3  ENTERABLE yes  PERCEIVES sound }}
        '''


def world_text(seed):
    return _Writer(seed).world()


def generated_world(seed):
    return Blueprint.from_texts({"world.emud": world_text(seed)})
