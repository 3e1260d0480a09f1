"""One model on one split. Nothing here sees a test label."""

import copy
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor
from torch_geometric.data import Batch

from pyg_csc._benchmark.held_out_links import non_edges, positive_links, taken_pairs
from pyg_csc._benchmark.network import Network
from pyg_csc._benchmark.splits import Split
from pyg_csc._benchmark.task import Task
from pyg_csc._study.batches import collate

_LOOKS = 40  # At the validation items, spread over the epochs.


class Schedule(NamedTuple):
    epochs: int
    lr: float
    weight_decay: float
    batch_size: int


class Fitted(NamedTuple):
    """What was chosen on the validation items, and then predicted for the test items."""

    merit: tuple[float, float]  # Higher is better: the validation score, and then its loss.
    choice: dict[str, Any]
    num_parameters: int | None
    test_out: Tensor


def merit(task: Task, out: Tensor, y: Tensor) -> tuple[float, float]:
    score = task.target.sign * task.target.score(out, y)
    return -math.inf if math.isnan(score) else score, -float(
        task.target.loss(out.cpu().double(), y)
    )


def fit(
    network: Network, split: Split, schedule: Schedule, tick: Callable[[], Any]
) -> Fitted | None:
    """Trains with Adam, and goes back to the best epoch. Gives ``None`` if none was finite."""
    task, epochs = network.plan.task, schedule.epochs
    y, weights = task.target.y, [each for each in network.parameters() if each.requires_grad]
    if not weights:
        raise ValueError('the model has no parameter to train: make it a torch.nn.Module')
    shift, scale = _moments(y[split.train]) if task.target.kind == 'values' else (0, 1)
    is_fused = all(each.is_cpu or each.is_cuda for each in weights)
    optimizer = torch.optim.Adam(
        weights, schedule.lr, weight_decay=schedule.weight_decay, fused=is_fused
    )

    @torch.no_grad()
    def predict(parts: list[tuple[Batch, Any]]) -> Tensor:
        rows = [network.eval()(batch)[index].cpu().double() for batch, index in parts]
        return torch.cat(rows) * scale + shift

    validation = _batches(task, split.validation, 1, schedule.batch_size)
    best, state, steps = None, {}, _steps(task, split, schedule.batch_size)
    for epoch in range(1, epochs + 1):
        if task.level == 'graph':  # Mini-batches are noisy, and settle as the rate falls.
            optimizer.param_groups[0]['lr'] = (
                schedule.lr * math.cos(math.pi / 2 * (epoch - 1) / epochs) ** 2
            )
        network.train()
        with torch.enable_grad():
            for batch, index, labels in next(steps):
                optimizer.zero_grad()
                task.target.loss(network(batch)[index], (labels - shift) / scale).backward()
                optimizer.step()
        tick()
        if (epochs - epoch) % math.ceil(epochs / _LOOKS) == 0:
            if not (out := predict(validation)).isfinite().all():
                break
            found = (merit(task, out, y[split.validation]), epoch)
            if best is None or found[0] > best[0]:
                best, state = found, copy.deepcopy(network.state_dict())
    if best is None:
        return None
    network.load_state_dict(state)
    test_out = predict(_batches(task, split.test, 2, schedule.batch_size))
    return Fitted(best[0], {'epoch': best[1]}, sum(each.numel() for each in weights), test_out)


def _moments(y: Tensor) -> tuple[Any, Any]:
    """Each task's mean and standard deviation, so that one rate suits targets of any scale."""
    mean = y.nanmean(dim=0).nan_to_num()
    spread = (y - mean).square().nanmean(dim=0).sqrt()
    return mean, spread.where(spread > 0, 1)


def _batches(task: Task, items: ndarray, part: int, batch_size: int) -> list[tuple[Batch, Any]]:
    """Batches that hold the items in order, each with where they are in its output."""
    if task.level == 'graph':
        return [(_collated(task, own), slice(None)) for own in _cut(items, 4 * batch_size)]
    if task.level == 'node':
        return [(collate(task.graphs), torch.from_numpy(items))]
    return [(collate([task.graphs[part]]), slice(None))]


def _steps(task: Task, split: Split, batch_size: int) -> Iterator[Any]:
    """For each epoch, its batches with their items' places and labels."""
    y = task.target.y
    while task.level == 'graph':
        order = split.train[torch.randperm(len(split.train)).numpy()]
        yield ((_collated(task, own), slice(None), y[own]) for own in _cut(order, batch_size))
    ((batch, index),) = _batches(task, split.train, 0, batch_size)
    while task.level == 'node':
        yield [(batch, index, y[split.train])]
    positive = positive_links(batch)
    taken = taken_pairs(task.graphs)
    while True:
        links = torch.cat([positive, non_edges(task.graphs[0], taken, positive.size(1))], dim=1)
        batch.edge_label_index = links
        yield [(batch, index, (torch.arange(links.size(1)) < positive.size(1))[:, None].double())]


def _cut(items: ndarray, size: int) -> list[ndarray]:
    """Into even parts, so that no batch norm meets a last batch of one graph."""
    return np.array_split(items, max(min(math.ceil(len(items) / size), len(items) // 2), 1))


def _collated(task: Task, items: ndarray) -> Batch:
    return collate([task.graphs[i] for i in items])
