"""Speed beside plain float32 loops, and memory: `python -m benchmarks.images_speed DATA`."""

import tempfile
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch.nn import functional
from transformers import AutoModel

from benchmarks import images_problems as problems
from benchmarks.harness import best_time, peak_megabytes, publish, run_parts
from outskirts import ImageDetector, MomentumSVDD, TransformationNet
from outskirts.images._runtime import Runtime
from outskirts.images._svdd import _layout_redundancy
from outskirts.images._training import Trainer

PAGE = "benchmarks/images.md"
STEPS = 50
COMMAND = """
import sys
from outskirts.cli import main
sys.argv[1:] = {}
try:
    main()
except SystemExit as stop:
    assert not stop.code
"""
PLAIN = Runtime(torch.device("cpu"), torch.float32, 1)


def as_floats(pixels: np.ndarray) -> torch.Tensor:
    return PLAIN.tensor(pixels).contiguous()


def plain_training(model, pixels: np.ndarray) -> None:
    """The same network, batches, random changes and loss, with AdamW."""
    network, images = model._network(), as_floats(pixels)
    varied = Trainer(network, pixels, 64, PLAIN, np.random.default_rng(0)).varied
    optimizer = torch.optim.AdamW(network.parameters())
    for _ in range(STEPS):
        batch = varied(images[torch.randint(len(images), (64,))], shift=0.2, zoom=0.2)
        if isinstance(model, MomentumSVDD):
            views = torch.cat([batch, varied(batch, shift=0.2, zoom=0.2)])
            loss = _layout_redundancy(*network(views).chunk(2))
        else:
            turned = torch.cat([part.rot90(k, (2, 3)) for k, part in enumerate(batch.chunk(4))])
            loss = functional.cross_entropy(network(turned), torch.arange(64) // 16)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()


def our_training(model, pixels: np.ndarray) -> None:
    runtime = model._runtime()
    network = model._seeded_network(0, runtime)
    model._train(Trainer(network, pixels, 64, runtime, np.random.default_rng(0)))


@torch.no_grad()
def plain_scoring(model, pixels: np.ndarray) -> None:
    network = model._network().eval()
    for batch in as_floats(pixels).split(64):
        if isinstance(model, MomentumSVDD):
            features = network(batch)
        else:
            copies = [network.features(batch.rot90(k, (2, 3))) for k in range(4)]
            features = torch.stack([torch.cat(levels, 1) for levels in copies], 1)
        model._distances(features)


@torch.no_grad()
def plain_search(network, bank: torch.Tensor, pixels: np.ndarray) -> None:
    for batch in functional.interpolate(as_floats(pixels), 224, mode="bicubic").split(4):
        for patches in network(batch).last_hidden_state:
            torch.cdist(patches[1:], bank).min(1)


def speed(data: Path) -> None:
    torch.set_num_threads(1)
    problem, rows = problems.one_class(data, "cifar10", 0), []

    def compare(work: str, ours, plain) -> None:
        ours_s, plain_s = (best_time(task, enough=5) for task in (ours, plain))
        rows.append([work, f"{ours_s:.2f}", f"{plain_s:.2f}", f"{plain_s / ours_s:.1f}x"])

    for model in (
        MomentumSVDD(pretrain_steps=STEPS - 10, steps=10, n_jobs=1),
        TransformationNet(steps=STEPS, n_jobs=1),
    ):
        name = type(model.fit(problem.good[:100])).__name__
        compare(
            f"{name}, {STEPS} training steps",
            lambda model=model: our_training(model, problem.good),
            lambda model=model: plain_training(model, problem.good),
        )
        compare(
            f"{name}, scoring 1,000 images",
            lambda model=model: model.score_samples(problem.good),
            lambda model=model: plain_scoring(model, problem.good),
        )
    detector = ImageDetector(n_jobs=1).fit(problem.good[:64])  # Enough to fill the bank.
    network = AutoModel.from_pretrained(detector.backbone)
    bank, tested = torch.from_numpy(detector.bank_.patches).float(), problem.test[:16]
    compare(
        "ImageDetector, scoring 16 images",
        lambda: detector.score_samples(tested),
        lambda: plain_search(network, bank, tested),
    )
    publish(PAGE, "speed", ["Work", "outskirts (s)", "Plain loop (s)", "Ratio"], rows)


def memory(data: Path) -> None:
    """Run the command on folders of CIFAR-10 images, with little training and a small input."""
    methods = {
        "MomentumSVDD": ["--method", "svdd", "--steps", "5"],
        "TransformationNet": ["--method", "transform", "--steps", "5"],
        "ImageDetector": ["--image-size", "28"],
    }
    peaks: dict[str, list[str]] = {name: [] for name in methods}
    with tempfile.TemporaryDirectory() as folder:
        for count in 1000, 10_000:
            for index, pixels in enumerate(problems.labelled(data, "cifar10")["x_train"][:count]):
                Image.fromarray(pixels).resize((128, 128)).save(f"{folder}/{index}.jpg")
            for name, options in methods.items():
                words = ["images", folder, "--jobs", "1", *options]
                peaks[name].append(f"{peak_megabytes(COMMAND.format(words)):.0f}")
    rows = [[name, *megabytes] for name, megabytes in peaks.items()]
    publish(PAGE, "memory", ["Method", "1,000 images (MB)", "10,000 images (MB)"], rows)


if __name__ == "__main__":
    run_parts(speed, memory)
