"""A Model Context Protocol server, through which a client plays a world."""
