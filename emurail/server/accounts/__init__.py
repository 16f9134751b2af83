"""Accounts, roles, passwords and bans."""
