"""The baseline for any world."""

from emurail import Controller, Percept


class Random(Controller):
    """Gives any command that is open to its element, each with the same chance."""

    uses_senses = False
    history_length = 0

    def process(self, percept: Percept) -> str | None:
        return percept.random.choice(percept.commands) if percept.commands else None
