"""The table of each visitor's results, for the `results` command and for CSV export."""

from typing import Any

from emurail.control.visitor_results import VisitorResults
from emurail.errors import EmurailError
from emurail.laws.name_matching import name_key
from emurail.server.accounts.store import Accounts, Role


def result_rows(results: VisitorResults, accounts: Accounts) -> list[dict[str, Any]]:
    """Return one row of totals for each person, sorted by name.

    Every account with the visitor role has a row, so that those who have done nothing are listed too.
    """
    known = {name_key(account.name): account for account in accounts.all()}
    people = [
        (name, is_member and name_key(name) in known, totals) for (name, totals), is_member in results.all_totals()
    ]
    if not people:
        raise EmurailError("There are no results yet.")
    credited = {name_key(name) for name, has_account, _ in people if has_account}
    people += [
        (each.name, True, {}) for key, each in known.items() if each.role is Role.VISITOR and key not in credited
    ]
    columns = list({figure: None for _, _, totals in people for figure in totals})
    return [
        {"name": name, "account": "yes" if has_account else "no", **{each: totals.get(each, 0) for each in columns}}
        for name, has_account, totals in sorted(people, key=lambda person: (person[0].casefold(), not person[1]))
    ]
