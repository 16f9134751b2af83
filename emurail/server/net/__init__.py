"""The server's protocols: telnet, JSON lines for programs, and the browser page."""
