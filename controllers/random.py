"""The baseline controller for any world: uniformly random actions."""

from emurail import Controller, Percept


class Random(Controller):
    """Gives any command that is open to its element, each with the same chance. Continuous actions are uniform."""

    uses_senses = False
    history_length = 0

    def process(self, percept: Percept) -> str | tuple[float, ...] | None:
        if percept.action_axes:
            return tuple(percept.random.uniform(-1, 1) for _ in percept.action_axes)
        return percept.random_command()
