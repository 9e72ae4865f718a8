"""A seeded training loop that can be stopped and resumed."""

import json
import math
from collections import defaultdict
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from tqdm import tqdm

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.errors import InputError

History = list[dict[str, float]]


def fit(model: Any, images: Array, labels: Array, job: dict[str, Any], checkpoint: Path, resume: bool) -> History:
    """Minimise the sum of `model.losses` over uint8 images, and return each epoch's mean of every term.

    `job` holds epochs, batch_size, learning_rate and seed, and whatever else a resumed run must agree on.
    """
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    torch.set_flush_denormal(True)  # saturated sigmoids otherwise slow the CPU severalfold
    model.to(device, memory_format=torch.channels_last).train()
    optimizer = torch.optim.Adam(model.parameters())
    history = _restore(checkpoint, model, optimizer, job) if resume else []
    epochs, batches = job["epochs"], max(len(images) // job["batch_size"], 1)
    with tqdm(desc=job["model"], total=epochs * batches, initial=len(history) * batches, unit="batch") as bar:
        for epoch in range(len(history), epochs):
            # Seeded by epoch, so that a resumed run goes on exactly as an unbroken one.
            torch.manual_seed(job["seed"] * 100_003 + epoch)
            means: dict[str, float] = defaultdict(float)
            for step, rows in enumerate(torch.randperm(len(images)).tensor_split(batches)):
                progress = (epoch + (step + 1) / batches) / epochs
                warmed, cooled = min(30 * progress, 1), 0.51 + 0.49 * math.cos(math.pi * progress)
                optimizer.param_groups[0]["lr"] = job["learning_rate"] * warmed * cooled
                batch = torch.from_numpy(images[rows.numpy()]).to(device, memory_format=torch.channels_last) / 255
                losses = model.losses(batch, torch.from_numpy(labels[rows.numpy()]).to(device), progress)
                optimizer.zero_grad()
                torch.stack(list(losses.values())).sum().backward()
                optimizer.step()
                for name, loss in losses.items():
                    means[name] += loss.item() / batches
                bar.update()
            history.append(dict(means))
            bar.set_postfix(means)
            _save(checkpoint, model, optimizer, job, history)
    torch.set_flush_denormal(False)
    model.cpu().eval()
    return history


def save_weights(tensors: dict[str, torch.Tensor], path: Path, about: dict[str, Any]) -> None:
    """Replaces the file in one step, so that a kill leaves the old one whole."""
    partial = path.with_suffix(".partial")
    contiguous = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    save_file(contiguous, partial, {key: str(value) for key, value in about.items()})
    partial.chmod(0o644)
    partial.replace(path)


def _save(
    checkpoint: Path, model: Any, optimizer: torch.optim.Optimizer, job: dict[str, Any], history: History
) -> None:
    tensors = {f"model/{name}": tensor for name, tensor in model.state_dict().items()}
    for index, state in optimizer.state_dict()["state"].items():
        tensors |= {f"{index}/{name}": tensor for name, tensor in state.items()}
    save_weights(tensors, checkpoint, {"job": json.dumps(job), "history": json.dumps(history)})


def _restore(checkpoint: Path, model: Any, optimizer: torch.optim.Optimizer, job: dict[str, Any]) -> History:
    try:
        about = safe_open(checkpoint, "pt").metadata()
        earlier, history = json.loads(about["job"]), json.loads(about["history"])
    except (SafetensorError, OSError, KeyError, TypeError) as error:
        raise InputError(f"there is nothing to resume at {checkpoint}: {error}") from error
    if changed := [f"{key} was {earlier.get(key)}" for key in job if key != "epochs" and earlier.get(key) != job[key]]:
        raise InputError(f"{checkpoint} is from another run: {', '.join(changed)}")
    groups: dict[str, dict[str, torch.Tensor]] = defaultdict(dict)
    for key, tensor in load_file(checkpoint).items():
        group, name = key.split("/")
        groups[group][name] = tensor
    model.load_state_dict(groups.pop("model"))
    optimizer.load_state_dict(
        optimizer.state_dict() | {"state": {int(index): state for index, state in groups.items()}}
    )
    return history
