"""The page as one file, which asks for nothing but its own socket."""

import base64
import hashlib
import html
from collections.abc import Sequence
from importlib.resources import files
from string import Template

from emurail.views.frames import encode
from emurail.views.glyphs import GLYPHS
from emurail.world.perception import printable

SHARED = ("scene", "paint", "map", "panels")


def _asset(name: str) -> str:
    return (files("emurail.views") / "page" / name).read_text(encoding="utf-8")


def _allowed(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def page(title: str, scripts: Sequence[str], film: str = "") -> str:
    """With the scripts that every page has, and then these. Its policy lets no other script run."""
    parts = (_asset(f"{name}.js") for name in (*SHARED, *scripts))
    script, style = "\n".join(['"use strict";', f"const GLYPHS = {encode(GLYPHS)};", *parts]), _asset("page.css")
    policy = f"default-src 'none'; script-src {_allowed(script)}; style-src {_allowed(style)}; img-src data:; "
    policy += "base-uri 'none'; form-action 'none'" + "; connect-src 'self'" * (not film)
    fields = {"title": html.escape(printable(title)), "policy": policy, "style": style, "script": script, "film": film}
    return Template(_asset("page.html")).substitute(fields)
