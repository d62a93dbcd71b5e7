"""Add the missing golden image models: `python -m tests.images.golden.make`."""

import contextlib
import json

import numpy as np

import outskirts
from outskirts.persist import FORMAT_VERSION
from tests.images.samples import BACKBONE, GOLDEN, NAMES, small, stripes


def answers(model):
    """Score images made by arithmetic that no library's random numbers can change."""
    image, row, column = np.ogrid[:4, :32, :32]
    queries = 120 + 50 * np.sin(0.8 * row + 0.2 * image * column) - 2 * row
    with contextlib.chdir(GOLDEN):  # The files name their backbone by a relative path.
        return model.score_samples(queries.astype(np.uint8)).tolist()


if __name__ == "__main__":
    if not BACKBONE.exists():
        import torch
        from transformers import Dinov2Config, Dinov2Model

        torch.manual_seed(0)
        sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
        config = Dinov2Config(**sizes, image_size=32, patch_size=4, initializer_range=0.1)
        Dinov2Model(config).save_pretrained(BACKBONE)
    for name in NAMES:
        path = GOLDEN / f"format{FORMAT_VERSION}" / f"{name}.model"
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            model = small(name, precision="float32")
            if name == "ImageDetector":
                model.backbone = BACKBONE.name
            with contextlib.chdir(GOLDEN):
                outskirts.save(model.fit(stripes(12)), path)
            path.with_suffix(".json").write_text(json.dumps(answers(model)) + "\n")
