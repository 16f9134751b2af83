"""The table of what each driver has done."""

from typing import Any

from emurail.control.results import Results
from emurail.errors import EmurailError
from emurail.laws.names import name_key
from emurail.server.accounts.store import Accounts, Role


def result_rows(results: Results, accounts: Accounts) -> list[dict[str, Any]]:
    """Every visitor with an account has a row, so that those who have done nothing are seen too."""
    known = {name_key(account.name): account for account in accounts.all()}
    credited = set(map(name_key, results.totals))
    idle = [each.name for key, each in known.items() if each.role is Role.VISITOR and key not in credited]
    if not credited:
        raise EmurailError("There are no results yet.")
    rows = results.rows(idle)
    return [{"name": row["name"], "account": "yes" if name_key(row["name"]) in known else "no", **row} for row in rows]
