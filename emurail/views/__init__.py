"""Rendering a world: frames of plain data for the web page, SVG and PNG images, and replays of recordings."""
