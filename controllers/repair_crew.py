"""A controller for a maintenance crew, which repairs track failures."""

from emurail import Controller, Percept


class Crew(Controller):
    """Goes to the nearest failure of the track that it can reach in time, and works on it."""

    history_length = 0

    def process(self, percept: Percept) -> str | None:
        if percept.senses.get("at_failure"):
            return "mend"
        failures = percept.senses.get("failures")
        return f"attend {failures[0]}" if failures else None
