"""Worlds as environments of text in and text out, for language models.

`single` and `parallel` are the Gymnasium and PettingZoo forms of a `Game`, which makes an `Episode` at each reset.
"""
