"""Builds the web page as one self-contained HTML file, which loads nothing and connects only to its own WebSocket."""

import base64
import hashlib
import html
from collections.abc import Sequence
from importlib.resources import files
from string import Template

from emurail.views.glyphs import DIAGRAM_STYLES, GLYPHS, TRAIL
from emurail.views.page_frames import encode
from emurail.world.perception import printable

SHARED = ("scene", "paint", "trails", "map", "places", "panels", "trains", "line_names", "diagram")


def _asset(name: str) -> str:
    return (files("emurail.views") / "page" / name).read_text(encoding="utf-8")


def _hash_source(text: str) -> str:
    """Return the Content-Security-Policy source that allows this inline script or style."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def page(title: str, scripts: Sequence[str], recording: str = "") -> str:
    """Return the HTML of a page with the shared scripts and then `scripts`. Its security policy lets no others run.

    `recording` is the packed ticks of a replay page. A page that has one may not connect to anything.
    """
    parts = (_asset(f"{name}.js") for name in (*SHARED, *scripts))
    script = "\n".join(
        [
            '"use strict";',
            f"const GLYPHS = {encode(GLYPHS)};",
            f"const TRAIL = {encode(TRAIL)};",
            f"const DIAGRAM_STYLES = {encode(DIAGRAM_STYLES)};",
            *parts,
        ]
    )
    style = "\n".join(map(_asset, ("page.css", "console.css")))
    policy = f"default-src 'none'; script-src {_hash_source(script)}; style-src {_hash_source(style)}; img-src data:; "
    policy += "base-uri 'none'; form-action 'none'"
    if not recording:
        policy += "; connect-src 'self'"
    fields = {
        "title": html.escape(printable(title)),
        "policy": policy,
        "style": style,
        "script": script,
        "film": recording,
    }
    return Template(_asset("page.html")).substitute(fields)
