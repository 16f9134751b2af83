"""The ways into a server: telnet, JSON lines for programs, and the page."""
