"""Tests of an extra skip without it, except where `OUTSKIRTS_REQUIRE` lists it, as CI does."""

import os
from importlib.util import find_spec

import pytest


def needs(name, present=None):
    if not (find_spec(name) if present is None else present):
        if name in os.environ.get("OUTSKIRTS_REQUIRE", "").split():
            pytest.fail(f"{name} is required but not installed")
        pytest.skip(f"{name} is not installed", allow_module_level=True)
