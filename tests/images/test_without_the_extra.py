"""Without torch, images give a hint and all else works. Tables never load it."""

import subprocess
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).parent.parent
HINT = 'Images need an extra: pip install "outskirts[images]"'


HIDE_TORCH = """
import sys
from importlib.machinery import PathFinder

class Finder(PathFinder):
    @classmethod
    def find_spec(cls, name, *rest):
        return None if name == "torch" else super().find_spec(name, *rest)

sys.meta_path[sys.meta_path.index(PathFinder)] = Finder
"""


def without_torch(program, *arguments, cwd=None):
    words = [sys.executable, "-c", HIDE_TORCH + program]
    return subprocess.run([*words, *map(str, arguments)], capture_output=True, text=True, cwd=cwd)


@pytest.mark.parametrize(
    "arguments",
    [("images", "."), ("apply", TESTS / "images/golden/format1/MomentumSVDD.model", ".")],
    ids=["images", "apply"],
)
def test_a_command_gives_the_hint(arguments):
    done = without_torch("from outskirts.cli import main; main()", *arguments)
    assert (done.returncode, done.stderr) == (2, f"error: {HINT}\n")


def test_a_class_gives_the_hint_only_when_used():
    done = without_torch("from outskirts import *; print('imported'); ImageDetector()")
    assert done.stdout == "imported\n" and done.stderr.endswith(f"ImportError: {HINT}\n")


def test_a_table_model_is_applied_without_it(tmp_path):
    (tmp_path / "rows.csv").write_text("a,b,c,d\n1.5,2.5,1.1,0.4\n0.5,1.5,2.2,1.7\n")
    model = TESTS / "golden/format1/IsolationForest.model"
    done = without_torch(
        "from outskirts.cli import main; main()", "apply", model, "rows.csv", cwd=tmp_path
    )
    assert done.returncode == 0, done.stderr
