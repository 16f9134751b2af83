"""The server's own commands, such as `help` and `save`, as opposed to actions in the world.

`definition` says how one is declared, `context` what it is called with, and `lookup` how a typed word finds it. `help`
formats the help. Each other module declares the commands of one topic.
"""
