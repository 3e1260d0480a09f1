"""One model on one split. Nothing here sees a test label."""

import copy
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from numpy import ndarray
from torch import Tensor

from pyg_csc._benchmark.network import Network
from pyg_csc._benchmark.splits import Split
from pyg_csc._benchmark.task import Task

LOOKS = 40  # At the validation items, spread over the epochs.


class Fitted(NamedTuple):
    """What was chosen on the validation items, and then predicted for the test items."""

    merit: tuple[float, float]  # Higher is better: the validation score, and then its loss.
    choice: dict[str, Any]
    num_parameters: int | None
    test_out: Tensor


def merit(task: Task, out: Tensor, items: ndarray) -> tuple[float, float]:
    score = task.target.sign * task.score(out, items)
    loss = float(task.target.loss(out.cpu().double(), task.target.y[items]))
    return -math.inf if math.isnan(score) else score, -loss


def fit(
    network: Network,
    split: Split,
    epochs: int,
    tick: Callable[[], Any],
    gives_up: Callable[[float], bool] | None = None,
) -> Fitted | None:
    """Trains with Adam, and goes back to the best epoch. Gives ``None`` if none was finite.

    A trial of a search has ``gives_up``, which is told the best score after each look. It predicts
    no test item.
    """
    task, feed = network.plan.task, network.feed
    y, weights = task.target.y, [each for each in network.parameters() if each.requires_grad]
    if not weights:
        raise ValueError('the model has no parameter to train: make it a torch.nn.Module')
    shift, scale = _moments(y[split.train]) if task.target.kind == 'values' else (0, 1)
    is_fused = all(each.is_cpu or each.is_cuda for each in weights)
    optimizer = torch.optim.Adam(weights, **network.of_adam, fused=is_fused)
    rate = optimizer.defaults['lr']

    @torch.no_grad()
    def predict(part: int) -> Tensor:
        batches = feed.scored(split[part], part)
        rows = [network.eval()(batch)[index].cpu().double().clone() for batch, index in batches]
        return torch.cat(rows) * scale + shift

    best, state = None, {}
    for epoch in range(1, epochs + 1):
        if (
            network.plan.protocol.is_batched
        ):  # Mini-batches are noisy, and settle as the rate falls.
            optimizer.param_groups[0]['lr'] = (
                rate * math.cos(math.pi / 2 * (epoch - 1) / epochs) ** 2
            )
        network.train()
        with torch.enable_grad():
            for batch, index, labels in feed.epoch(split.train):
                optimizer.zero_grad()
                task.target.loss(network(batch)[index], (labels - shift) / scale).backward()
                optimizer.step()
        tick()
        if (epochs - epoch) % math.ceil(epochs / LOOKS) == 0:
            if not (out := predict(1)).isfinite().all():
                break
            found = (merit(task, out, split.validation), epoch)
            if best is None or found[0] > best[0]:
                best, state = found, {} if gives_up else copy.deepcopy(network.state_dict())
            if gives_up and gives_up(best[0][0]):
                break
    if best is None:
        return None
    if not gives_up:
        network.load_state_dict(state)
    test_out = torch.empty(0) if gives_up else predict(2)
    return Fitted(best[0], {'epoch': best[1]}, sum(each.numel() for each in weights), test_out)


def _moments(y: Tensor) -> tuple[Any, Any]:
    """Each task's mean and standard deviation, so that one rate suits targets of any scale."""
    mean = y.nanmean(dim=0).nan_to_num()
    spread = (y - mean).square().nanmean(dim=0).sqrt()
    return mean, spread.where(spread > 0, 1)
