"""How much of the gap to 3D_DEN's published figures comes from our input, and how much from the learner.

Usage: den_gap.py MODELNET40 [ORDERS]. The dataset must be in ModelNet's own pose, with z up.

Each row is one way to draw the three views for `den_paper`'s network. On each, our fixed head runs beside one in plain
PyTorch, and then the categories come one at a time. Every figure is an accuracy on the test split.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import torch
from bench import print_table

from ortho_recognition.core.cloud import ObjectCloud
from ortho_recognition.core.weight_files import MOBILENET, fingerprint, pretrained_file
from ortho_recognition.datasets.dataset import Dataset
from ortho_recognition.datasets.features import encode_dataset
from ortho_recognition.evaluation.grids import HEAD_REGIMES, fixed_head_guesses
from ortho_recognition.evaluation.incremental import evaluate_incremental
from ortho_recognition.evaluation.splits import train_test
from ortho_recognition.io.files.geometry import read_geometry
from ortho_recognition.recognition.encoders.backbones import mobilenet
from ortho_recognition.recognition.encoders.view_encoders import BlurredStackEncoder, StackedViewsEncoder, blurred
from ortho_recognition.recognition.learners.den import Den
from ortho_recognition.recognition.learners.den_tasks import PAPER, TUNED
from ortho_recognition.recognition.models import DEN_VIEW_SIZE, VIEWS_VERSION
from ortho_recognition.recognition.views.projection import draw_views
from ortho_recognition.runtime.allocator import keep_freed_memory

HIDDEN = (512, 256)
# The paper's renders are the first, sixth and tenth of twelve around the object, looking down on it.
PAPER_AZIMUTHS, PAPER_ELEVATION = np.radians([0, 150, 270]), np.radians(30)


class UnturnedDataset(Dataset):
    def clouds(self, item):
        return [ObjectCloud(read_geometry(item.path).points, up=(0, 0, 1), metric=False)]


class AlignedEncoder(StackedViewsEncoder):
    """Top, front and side, along the file's own axes."""

    def views(self, cloud):
        points = centred(cloud.points)
        return blurred(draw_views(points / np.abs(points).max(), self.view_size))


class PaperCamerasEncoder(StackedViewsEncoder):
    def views(self, cloud):
        points, sines, cosines = centred(cloud.points), np.sin(PAPER_AZIMUTHS), np.cos(PAPER_AZIMUTHS)
        right = np.column_stack([cosines, sines, np.zeros(3)])
        to_viewer = np.column_stack([sines, -cosines, np.full(3, np.tan(PAPER_ELEVATION))]) * np.cos(PAPER_ELEVATION)
        cameras = np.stack([right, np.cross(right, to_viewer), to_viewer], axis=1).astype(np.float32)
        return blurred(draw_views(points / np.linalg.norm(points, axis=1).max(), self.view_size, cameras))


INPUTS = {
    "Turned at random, not blurred": (Dataset, StackedViewsEncoder, "stacked"),
    "Turned at random, as `den_paper`": (Dataset, BlurredStackEncoder, "stacked"),
    "Aligned": (UnturnedDataset, AlignedEncoder, "aligned"),
    "Aligned, from the paper's cameras": (UnturnedDataset, PaperCamerasEncoder, "paper's cameras"),
}


def centred(points):
    return (points - (points.min(axis=0) + points.max(axis=0)) / 2).astype(np.float32)


def pytorch_guesses(data, split):
    """The same widths and schedule with none of our code, on the raw features."""
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    nn, regime, (taught, asked) = torch.nn, HEAD_REGIMES["adam"], map(torch.from_numpy, split)
    inputs, labels = torch.from_numpy(data.features), torch.from_numpy(data.labels)
    hidden = (nn.Linear(inputs.shape[1], HIDDEN[0]), nn.ReLU(), nn.Linear(*HIDDEN), nn.ReLU())
    head = nn.Sequential(*hidden, nn.Linear(HIDDEN[1], len(data.names)))
    optimizer = torch.optim.Adam(head.parameters(), regime.learning_rate, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, regime.epochs)
    for _ in range(regime.epochs):
        for rows in taught[torch.randperm(len(taught))].split(regime.batch_size):
            optimizer.zero_grad()
            nn.functional.cross_entropy(head(inputs[rows]), labels[rows]).backward()
            optimizer.step()
        schedule.step()
    torch.set_flush_denormal(False)
    return head(inputs[asked]).argmax(dim=1).numpy()


def accuracies(data, orders):
    split = train_test(data, rng := np.random.default_rng(0))
    for guesses in (fixed_head_guesses(data, split, HIDDEN, "adam", rng), pytorch_guesses(data, split)):
        yield (guesses == data.labels[split[1]]).mean()
    for recipe in (PAPER, TUNED):
        # Only the best-ranked category counts, so the unknown rule's distance does not matter.
        summary = evaluate_incremental(data, split, partial(Den, recipe, 1.0), orders, 0).summary
        yield from (summary["final_accuracy"], summary["mean_accuracy"])


def rows(path, orders):
    network = mobilenet(weights := pretrained_file(MOBILENET, None), 3)
    for name, (dataset, encoder, kind) in INPUTS.items():
        key = f"{VIEWS_VERSION} {kind} {DEN_VIEW_SIZE} {fingerprint(weights)}"
        data = encode_dataset(dataset(path), encoder(key, network, DEN_VIEW_SIZE))
        yield name, *(f"{100 * accuracy:.1f}" for accuracy in accuracies(data, orders))


if __name__ == "__main__":
    keep_freed_memory()
    learners = (f"{recipe}, {figure}" for recipe in ("Paper's settings", "Tuned") for figure in ("final", "mean"))
    print_table(
        ("Objects", "Our fixed head", "PyTorch's", *learners),
        rows(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 1),
    )
