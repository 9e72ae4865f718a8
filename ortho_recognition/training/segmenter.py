"""Train the merge model on generated clutter and, optionally, on a labelled depth folder."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import save
from tqdm import tqdm

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.errors import InputError
from ortho_recognition.core.mesh import Mesh
from ortho_recognition.io.files.geometry import MESH_SUFFIXES, read_geometry
from ortho_recognition.io.rgbd_image import RgbdImage
from ortho_recognition.perception.frame import Frame
from ortho_recognition.perception.objects.foreground import Foreground, find_foreground
from ortho_recognition.perception.objects.merging import MergeModel, merge_patches
from ortho_recognition.perception.objects.pair_quantities import FEATURES
from ortho_recognition.perception.objects.patches import find_patches
from ortho_recognition.perception.surfaces.backdrop import measure_backdrop
from ortho_recognition.perception.surfaces.layout import find_layout
from ortho_recognition.perception.surfaces.survey import MAX_OBJECT_HEIGHT
from ortho_recognition.simulation.resting import resting_rotations
from ortho_recognition.simulation.rough_scenes import rough_image

HIDDEN = (96, 48)
PAIRS_PER_ROUND = 120
PASSES = 2
SCAN_DETAIL = 0.004  # metres

Labelled = tuple[Foreground, Array, Array]  # with each cell's patch, and each patch's cells for each true label


def train_segmenter(
    real: Sequence[RgbdImage], generated: int, epochs: int, seed: int, output: Path, scans: Sequence[Mesh] = ()
) -> None:
    """The first pass follows the true labels; the second learns from the regions that the model itself makes."""
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    rgbd_images = tqdm(_training_images(real, generated, scans, rng), "scenes", generated + 8 * len(real))
    examples = [labelled for rgbd in rgbd_images if (labelled := _prepared(rgbd, rng)) is not None]
    model: MergeModel | None = None
    samples: list[Array] = []
    for _ in range(PASSES):
        for example in tqdm(examples, "merging"):
            samples += _sampled_pairs(example, model, rng)
        tensors = _fit(np.concatenate(samples), epochs)
        model = MergeModel(tensors)
    output.write_bytes(save(tensors))


def resting_scans(folder: Path) -> list[Mesh]:
    """Each mesh of a folder, in several of the ways in which it can rest on a table."""
    files = sorted(file for file in folder.iterdir() if file.suffix.lower() in MESH_SUFFIXES)
    meshes = [mesh for mesh in map(read_geometry, files) if isinstance(mesh, Mesh)]
    if not meshes or max(np.ptp(mesh.vertices, axis=0).max() for mesh in meshes) > MAX_OBJECT_HEIGHT:
        raise InputError(f"{folder} must hold meshes in metres, none of them longer than {MAX_OBJECT_HEIGHT} m")
    meshes = [_simplified(mesh) for mesh in meshes]
    downs = np.vstack([np.eye(3), -np.eye(3)])
    return [mesh.moved(rotation=turn).standing() for mesh in meshes for turn in resting_rotations(mesh, downs)]


def _simplified(mesh: Mesh) -> Mesh:
    """With the vertices in each cube of SCAN_DETAIL made one, since a scan has more faces than it covers pixels."""
    cubes = np.ravel_multi_index(((mesh.vertices - mesh.vertices.min(axis=0)) / SCAN_DETAIL).astype(int).T, (256,) * 3)
    _, merged, counts = np.unique(cubes, return_inverse=True, return_counts=True)
    vertices = np.column_stack([np.bincount(merged, axis) for axis in mesh.vertices.T]) / counts[:, None]
    faces = merged[mesh.faces]
    kept = (faces != np.roll(faces, 1, axis=1)).all(axis=1)
    return Mesh(vertices, faces[kept], None if mesh.colors is None else mesh.colors[kept])


def _training_images(
    real: Sequence[RgbdImage], generated: int, scans: Sequence[Mesh], rng: np.random.Generator
) -> Iterator[RgbdImage]:
    for _ in range(generated):
        yield rough_image(rng, scans)
    for rgbd in real:
        # Each of the grid's four phases, plain and mirrored, has its own noise and patches.
        for top, left, step in [(top, left, step) for top in (0, 1) for left in (0, 1) for step in (1, -1)]:
            depth, colors, labels = (image[top:, left:][:, ::step] for image in (rgbd.depth, rgbd.colors, rgbd.labels))
            K = rgbd.K - [[0, 0, left], [0, 0, top], [0, 0, 0]]
            K[0, 2] = K[0, 2] if step == 1 else depth.shape[1] - 1 - K[0, 2]
            yield RgbdImage(depth, colors[..., rng.permutation(3)], labels, K)


def _prepared(rgbd: RgbdImage, rng: np.random.Generator) -> Labelled | None:
    frame = Frame.from_depth(rgbd.depth, rgbd.K, rgbd.colors if rng.random() < 0.8 else None)
    table = find_layout(frame).main
    if table is None:
        return None
    foreground = find_foreground(frame, table, measure_backdrop(frame, table), np.zeros(frame.grid.shape[:2], bool))
    patches = find_patches(foreground)
    truth = rgbd.labels[:: frame.image_scale, :: frame.image_scale].ravel()[foreground.cells]
    if not (patches >= 0).any():
        return None
    votes = np.zeros((patches.max() + 1, int(truth.max()) + 1))
    np.add.at(votes, (patches[patches >= 0], truth[patches >= 0]), 1)
    return foreground, patches, votes


def _sampled_pairs(example: Labelled, model: MergeModel | None, rng: np.random.Generator) -> list[Array]:
    """Rows of features, then the target, then the weight."""
    foreground, patches, patch_votes = example
    rows = []

    def judge(features: Array, ends: Array, region_of_patch: Array) -> Array:
        votes = np.zeros((region_of_patch.max() + 1, patch_votes.shape[1]))
        np.add.at(votes, region_of_patch, patch_votes)
        # Frayed outlines give background labels to cells of an object, so these count for little.
        votes[:, 0] *= 0.1
        owner, size = votes.argmax(axis=1)[ends], votes.sum(axis=1)[ends].min(axis=1)
        same, known = owner[:, 0] == owner[:, 1], owner.any(axis=1)
        chance = min(PAIRS_PER_ROUND / max(len(ends), 1), 1.0) * np.where(same, 1, 2)
        chosen = known & (rng.random(len(ends)) < chance)
        weight = np.minimum(size, 400) ** 0.5 / np.minimum(chance, 1) ** 0.5
        rows.append(np.column_stack([features, same, weight])[chosen].astype(np.float32))
        if model is None:
            return np.where(same, rng.normal(3.5, 1.5, len(ends)), -9)
        return model(features, ends, region_of_patch)

    merge_patches(foreground, patches, judge)
    return rows


def _fit(samples: Array, epochs: int) -> dict[str, Array]:
    data = torch.from_numpy(samples)
    mean, deviation = data[:, :FEATURES].mean(0), data[:, :FEATURES].std(0) + 1e-6
    data[:, :FEATURES] = (data[:, :FEATURES] - mean) / deviation
    linears = [torch.nn.Linear(*sizes) for sizes in zip((FEATURES, *HIDDEN), (*HIDDEN, 1), strict=True)]
    network = torch.nn.Sequential(*[part for linear in linears for part in (linear, torch.nn.ReLU())][:-1])
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 4e-3, total_steps=epochs * (len(data) // 1024 + 1))
    for _ in (progress := tqdm(range(epochs), "epochs")):
        for rows in torch.randperm(len(data)).split(1024):
            batch = data[rows]
            odds = network(batch[:, :FEATURES] + 0.1 * torch.randn(len(rows), FEATURES))[:, 0]
            weight = batch[:, -1] / batch[:, -1].mean()
            loss = torch.nn.functional.binary_cross_entropy_with_logits(odds, batch[:, -2], weight)
            optimizer.zero_grad()
            torch.autograd.backward(loss)
            optimizer.step()
            schedule.step()
        progress.set_postfix(loss=loss.item())
    with torch.no_grad():
        linears[0].weight.div_(deviation)
        linears[0].bias.sub_(linears[0].weight @ mean)
    tensors = {f"weight{i}": np.ascontiguousarray(linear.weight.detach().numpy().T) for i, linear in enumerate(linears)}
    return tensors | {f"bias{i}": linear.bias.detach().numpy() for i, linear in enumerate(linears)}
