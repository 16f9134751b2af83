"""The interpreter for laws that a world's own files define: actions, reactions, senses, grids and behaviours.

`fields` declares their syntax, and `dialect` is the entry point that the loader calls. Each expression
(`expression_compiler`) and each effect (`effects`) is compiled once, to a Python closure that takes a `Frame` of
variables. `laws.WrittenLaws` holds the results and presents them to the world.
"""
