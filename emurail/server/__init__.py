"""The multi-user server: it runs one world in real time, for people and programs that connect to it.

Start reading at `app`, which wires the parts together. `tick_loop` runs the ticks, `served_world` applies them and
tells visitors what happened, and `session` answers what a visitor types. `net` holds the protocols, `commands` the
server's own commands, `accounts` the logins, and `storage` the saves and journals.

An *operator* is an administrator (`Role.OPERATOR`).
"""
