"""The manual's recipes, so that what is tested is what people copy."""

import importlib.util
import os
import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[3] / "docs"


def recipe(page, containing, language="python"):
    blocks = re.findall(rf"(?ms)^```{language}\n(.*?)^```", (DOCS / page).read_text())
    [found] = [block for block in blocks if containing in block]
    return found


def require(module):
    package = module.partition(".")[0]  # Looking for a submodule raises if its package is missing.
    if not (importlib.util.find_spec(package) and importlib.util.find_spec(module)):
        missing = f"{module} is not installed. Run: pip install '.[test]'"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(missing)
