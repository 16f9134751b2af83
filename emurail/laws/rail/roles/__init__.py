"""Driving and dispatching in text: when such a player is asked, and what they are told."""
