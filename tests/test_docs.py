"""The manual's examples run, each page from an empty folder, and its links lead somewhere.

The examples of each release are kept in `released/`, and are never changed: programs follow them.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.optional import needs

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
EXTRAS = {"images": "torch", "scale": "distributed"}


def blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def still_shown(released):
    """Tell whether today's page starts with the same examples, so that its test covers these."""
    old = blocks(released)
    return any(page.stem == released.stem and blocks(page)[: len(old)] == old for page in PAGES)


RELEASED = [page for page in sorted(ROOT.glob("tests/released/*/*.txt")) if not still_shown(page)]


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES + RELEASED if blocks(page)],
    ids=lambda page: f"{page.stem}-{page.parent.name}" if page in RELEASED else page.stem,
)
def test_examples_run(page, tmp_path):
    if page.stem in EXTRAS:
        needs(EXTRAS[page.stem])
    steps = [
        code if language == "python" else f"subprocess.run({code!r}, shell=True, check=True)"
        for language, text in blocks(page)
        for code in [text if language == "python" else "set -e\n" + text]
    ]
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        [sys.executable, "-c", "\n".join(["import subprocess", *steps])],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
