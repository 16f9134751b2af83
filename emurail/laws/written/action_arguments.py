"""ARGUMENT definitions: parsing the words after the verb of an ACTION, and listing the valid ones."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import islice

from emurail.language.expressions import LARGEST_NUMBER, tidy
from emurail.language.schema import Entry
from emurail.language.values import NUMBER as NUMERAL
from emurail.laws import format1
from emurail.laws.name_matching import Match, closeness, likeliest_first, pick, splits, unquoted
from emurail.laws.rooms.descriptions import exits_of, find_exit, not_found, within_reach
from emurail.laws.text import in_words, listed, sentence, spelt_out, word_for
from emurail.laws.written import values
from emurail.laws.written.expression_compiler import uses_randomness
from emurail.laws.written.field_compilers import expression
from emurail.laws.written.schema import EXIT, NUMBER, TEXT, THING
from emurail.laws.written.scopes import Scope
from emurail.laws.written.values import Value
from emurail.world.actions import Refusal
from emurail.world.part_registry import folded
from emurail.world.parts import Exit, Part
from emurail.world.perception import printable

MOST_OPTIONS = 1_000  # The most argument combinations that a percept lists for one action.
MOST_READINGS = 4  # The most splits of a line that are tried for one argument. They multiply across arguments.
NO_CHOICES = (None, "")  # Nothing could be typed for these.

Variables = dict[str, Value]


class Argument:
    """A compiled ARGUMENT: either one of the choices in AMONG, or the thing, exit, number or text that TAKES names.

    `lead` is the word that introduces it (AFTER). `words` maps typed words to values if the choices are constant, and
    is otherwise None.
    """

    def __init__(self, entry: Entry, scope: Scope) -> None:
        self.name, self.budget = entry.label, scope.budget
        self.lead: str = entry.get("AFTER", "")
        self.kind: str = entry.get("TAKES", "")
        if ("AMONG" in entry) == ("TAKES" in entry) and not entry.flawed:
            hint = f"Give AMONG and a list of choices, or TAKES and {THING}, {EXIT}, {NUMBER} or {TEXT}."
            scope.add_problem(entry.spot, f"ARGUMENT {self.name} needs either AMONG or TAKES", hint)
        if self.name in scope.variables - {"actor", "here"}:
            scope.add_problem(entry.spot, f"there are two arguments called {self.name}", "Rename one.")
        self._among = expression(entry, "AMONG", scope)
        self._refusal = expression(entry, "ELSE", scope)
        root = entry["AMONG"].root if "AMONG" in entry else None
        is_fixed = root and root.kind == "list" and all(each.kind == "constant" for each in root.operands)
        self.words = {typed_word(each.word): each.word for each in root.operands} if root and is_fixed else None
        self.is_changeable = self.has_choices and not is_fixed and not (root and uses_randomness(root))
        scope.declare(self.name, entry.spot)

    @property
    def has_choices(self) -> bool:
        """Whether the argument has a finite list of choices."""
        return self.kind not in (NUMBER, TEXT)

    @property
    def usage(self) -> str:
        few = self.words and len("|".join(self.words)) <= 24
        return f"{self.lead} {'|'.join(self.words or ()) if few else self.name.upper()}".strip()

    def choices(self, variables: Variables) -> Sequence[Value]:
        if self.words is not None:
            return [each for each in self.words.values() if each not in NO_CHOICES]
        if self.kind == THING:
            actor = variables["actor"]
            return [*(thing for thing in actor.contents if not thing.hidden), *within_reach(actor)]
        if self.kind == EXIT:
            return exits_of(variables["actor"])
        return [each for each in values.items(self.budget.ask(self._among, variables)) if each not in NO_CHOICES]

    def word(self, choice: Value) -> str:
        """Return what is typed to select a choice."""
        return choice.name if self.kind == EXIT and isinstance(choice, Exit) else typed_word(choice)

    def divide(self, said: str, next_lead: str, variables: Variables) -> list[tuple[str, str]]:
        """The ways to divide a line into this argument and those after it, the likeliest first."""
        if not self.has_choices:  # In a text, quotes are characters like any other.
            words = said.split()
            spelt = [folded(word) for word in words]
            count = spelt.index(next_lead) if next_lead in spelt else 1
            return [(" ".join(words[:count]), " ".join(words[count:]))]
        at_leads = splits(said, [next_lead]) if next_lead else []
        divided = [(name, f"{next_lead} {rest}") for name, rest in at_leads] or splits(said)
        if likely := self._likeliest(divided, variables):
            return likely
        is_left_out = not divided or folded(said.split()[0]) == next_lead
        return [("", said)] if is_left_out else divided[:1]

    def _likeliest(self, divided: list[tuple[str, str]], variables: Variables) -> list[tuple[str, str]]:
        choices = self.choices(variables)
        parts = [choice for choice in choices if isinstance(choice, Part)]
        spelt = set(map(self.word, choices))
        if format1.has_loose_names():
            return [each for each in divided if folded(each[0]) in spelt][-1:]

        def fit(name: str) -> Match:
            word = folded(unquoted(name))
            if word in spelt:
                return Match.WHOLE
            is_begun = any(each.startswith(word) for each in spelt) or spelt_out(word, spelt)
            return closeness(name, parts) or (Match.PREFIXES if is_begun else Match.NONE)

        return likeliest_first(divided, fit)

    def read(self, said: str, variables: Variables) -> Value:
        """Return the value that the words stand for. Raises `Refusal` if there is none."""
        if self.words and said in self.words:
            return self.words[said]
        said = printable(said)
        if self.kind == TEXT and said:
            return said
        if self.kind == NUMBER and (number := _number(said)) is not None:
            return number
        if self.kind == EXIT and said and (way := find_exit(said, self.choices(variables))):
            return way
        if self.has_choices and said and (chosen := _choose(said, self.choices(variables))) is not None:
            return chosen
        raise self.refusal(said, variables)

    def check(self, variables: Variables) -> None:
        """Raise `Refusal` if the chosen value stopped being a choice between the command and its execution."""
        if variables[self.name] not in self.choices(variables):
            raise Refusal("That is not there any more.")

    def refusal(self, said: str, variables: Variables) -> Refusal:
        """Return the refusal for words that are no valid value: the ELSE text, or a default that says what to type."""
        is_left_out = not said and self.has_choices and self.choices(variables)
        if not is_left_out and (own := self.budget.ask(self._refusal, variables)) is not None:
            return Refusal(sentence(in_words(own)))
        if self.kind == THING and said:
            return not_found(said)
        if not self.has_choices:
            if self.kind == NUMBER and self.name != NUMBER:
                return Refusal(f"Give the {self.name}, as a number.")
            return Refusal(f"Give the {self.name}.")
        choices = [in_words(each) for each in self.choices(variables)]
        if not choices:
            return Refusal(f"There is no {self.name} to choose.")
        if len(choices) > 12:
            choices = [*choices[:12], "another"]
        return Refusal(f"Choose the {self.name}: {listed(choices, 'or')}.")


def typed_word(choice: Value) -> str:
    """Return the word that is typed to select a choice."""
    return word_for(choice) if isinstance(choice, Part) else folded(in_words(choice))


def _number(said: str) -> float | None:
    try:
        number = Fraction(said) if NUMERAL.fullmatch(said) else None
    except ZeroDivisionError:
        return None
    if number is None or abs(number) > LARGEST_NUMBER:
        return None
    return int(number) if number.denominator == 1 else tidy(float(number))


def _choose(said: str, choices: Sequence[Value]) -> Value:
    said = unquoted(said)
    plain = {typed_word(choice): choice for choice in choices if not isinstance(choice, Part)}
    if whole := spelt_out(said, plain):
        return plain[whole]
    if labelled := [choice for choice in choices if isinstance(choice, Part) and word_for(choice) == folded(said)]:
        return pick(said, labelled)
    begun = [choice for word, choice in plain.items() if isinstance(choice, str) and word.startswith(folded(said))]
    shortest = min(begun, key=len, default=None)  # So that nor is north, though northeast starts with it too.
    if shortest is not None and all(choice.startswith(shortest) for choice in begun):
        return shortest
    return pick(said, [choice for choice in choices if isinstance(choice, Part)])


def read_arguments(arguments: Sequence[Argument], said: str, variables: Variables) -> None:
    """Parse a typed command's arguments into `variables`.

    Each takes one name or word, or everything before the next argument's AFTER keyword. The last takes the rest.
    """
    argument, *others = arguments
    words = said.split()
    if words and argument.lead and folded(words[0]) == argument.lead:
        del words[0]
    said = " ".join(words)
    if not others:
        variables[argument.name] = argument.read(said, variables)
        return
    refusals = []
    for own, rest in argument.divide(said, others[0].lead, variables)[:MOST_READINGS]:
        try:
            variables[argument.name] = argument.read(own, variables)
            read_arguments(others, rest, variables)
        except Refusal as refusal:
            refusals.append(refusal)
        else:
            return
    raise refusals[0]


def combinations(arguments: Sequence[Argument], variables: Variables) -> list[tuple[Value, ...]]:
    """List the values that the arguments could have together, stopping after `MOST_OPTIONS` attempts."""
    return list(filter(None, islice(_combinations(arguments, variables), MOST_OPTIONS)))


def _combinations(arguments: Sequence[Argument], variables: Variables) -> Iterator[tuple[Value, ...]]:
    """Yield each combination of choices. A dead end yields (), so that it counts towards the caller's limit."""
    argument, *rest = arguments
    choices = argument.choices(variables)
    for choice in choices:
        if rest:
            for others in _combinations(rest, variables | {argument.name: choice}):
                yield (choice, *others) if others else ()
        else:
            yield (choice,)
    if not choices:
        yield ()


def spellings(arguments: Sequence[Argument], variables: Variables) -> list[str]:
    """List the texts that could follow the verb."""
    return [
        " ".join(f"{each.lead} {each.word(choice)}".strip() for each, choice in zip(arguments, chosen, strict=True))
        for chosen in combinations(arguments, variables)
    ]
