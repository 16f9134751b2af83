"""Signing in, for all protocols."""

from dataclasses import fields

from emurail.errors import EmurailError
from emurail.laws.name_matching import name_key
from emurail.server.accounts.authenticator import Authenticator
from emurail.server.accounts.store import checked_name
from emurail.server.client import Client, Preferences
from emurail.server.commands.lookup import not_understood
from emurail.server.connected_visitors import Visit
from emurail.server.session import Session
from emurail.server.tick_loop import TickLoop

SIGN_IN_TIMEOUT = 300  # Seconds that a new connection has to sign in.


class Login:
    """Turns a name and a password into a `Session`."""

    def __init__(self, tick_loop: TickLoop, auth: Authenticator) -> None:
        self.tick_loop, self.auth = tick_loop, auth

    def needs_password(self, name: str) -> bool:
        return not self.auth.is_guest(checked_name(name))

    async def sign_in(self, client: Client, name: str, password: str | None) -> Session:
        """Check the credentials and start a session. An account that is connected already moves to the new client.

        A name that comes with a password is never admitted as a guest: it may be a typing mistake, and a guest's name
        is shown to everyone.
        """
        name, account = checked_name(name), None
        if password is not None:
            account = await self.auth.verify(name, password, client.address)
            name = account.name
            known = {each.name for each in fields(Preferences)}
            client.preferences = Preferences(**{key: kept for key, kept in account.preferences.items() if key in known})
        elif self.needs_password(name):
            raise EmurailError("That name needs a password.")
        self.auth.check_ban(name)
        visit = self.tick_loop.served.visits.present.get(name_key(name))
        if visit and not account:
            raise EmurailError(f"Someone called {visit.name} is here already.")
        if visit:  # The old connection may have died unnoticed.
            visit.client.close("Your account has signed in from elsewhere.")
            visit.client, visit.account, visit.is_awaited = client, account, False
            return Session(self.tick_loop, self.auth, visit)
        visit = Visit(name, account, client, not_understood)
        return Session(self.tick_loop, self.auth, visit, self.tick_loop.admit(visit))
