"""Visitors' way in."""
