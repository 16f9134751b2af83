"""An editable install finds every folder, so only a wheel would show that one is left out."""

import tomllib

from helpers import ROOT


def test_the_wheel_has_every_package():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]["packages"]
    found = {".".join(file.parent.relative_to(ROOT).parts) for file in (ROOT / "emurail").rglob("*.py")}
    assert found <= set(listed)
