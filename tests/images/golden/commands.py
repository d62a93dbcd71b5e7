"""Add the missing image models that the command saves: `python -m tests.images.golden.commands`."""

import json
import shutil
import tempfile
from pathlib import Path

from outskirts.persist import FORMAT_VERSION
from tests.golden.commands import applied, run
from tests.images.samples import BACKBONE, GOLDEN, spotted, stripes, write

GOOD, LATER = GOLDEN / "good", GOLDEN / "later"
COMMANDS = {
    "pretrained": ["--image-size", 32],
    "svdd": ["--steps", 10],
    "transform": ["--steps", 10],
}


def answers(path):
    backbone = ["--backbone", BACKBONE] if path.stem == "pretrained" else []
    return applied(path, LATER, *backbone)


if __name__ == "__main__":
    if not GOOD.exists():
        write(GOOD, stripes(12))
        write(LATER, [*stripes(2, 1), *spotted(2, 2), *stripes(1, 3, upright=True)])
    for method, options in COMMANDS.items():
        path = GOLDEN / f"format{FORMAT_VERSION}" / "commands" / f"{method}.model"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory() as folder:
                if method == "pretrained":  # The file keeps the folder's full name.
                    options = [*options, "--backbone", shutil.copytree(BACKBONE, Path(folder, "b"))]
                run("images", GOOD, "--method", method, *options, "--save", path)
            path.with_suffix(".json").write_text(json.dumps(answers(path)) + "\n")
