"""The context that every server command is called with."""

from emurail.server.accounts.authenticator import Authenticator
from emurail.server.accounts.store import Role
from emurail.server.connected_visitors import Visit
from emurail.server.tick_loop import TickLoop
from emurail.world.parts import Element
from emurail.world.scheduler import Queued
from emurail.world.world import World


class CommandContext:
    """What a command can reach: the server, the visitor who typed it, and the state of their connection."""

    def __init__(self, tick_loop: TickLoop, auth: Authenticator, visit: Visit) -> None:
        self.tick_loop, self.auth, self.visit, self.client = tick_loop, auth, visit, visit.client
        self.has_quit = False
        self.listed: dict[str, Queued] = {}  # The actions that `queue` showed last, by number, for `cancel`.

    @property
    def world(self) -> World:
        return self.visit.world

    @property
    def element(self) -> Element:
        return self.visit.element

    @property
    def role(self) -> Role:
        """The visitor's role. It is read from their account each time, so that a change applies at once."""
        if mine := self.visit.account:
            known = self.auth.accounts.get(mine.name)
            self.visit.account = mine._replace(role=known.role if known and known.hash == mine.hash else Role.VISITOR)
        return self.visit.role
