"""The live web page: its HTTP and WebSocket server, the updates sent to open pages, and the viewer for `--watch`."""
