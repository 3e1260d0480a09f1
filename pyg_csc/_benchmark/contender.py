"""One model through all its runs, and the settings that it chooses from."""

import contextlib
import functools
import inspect
import random
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch

from pyg_csc._benchmark.architectures import make_reference
from pyg_csc._benchmark.baselines import class_of, is_solver
from pyg_csc._benchmark.fitting import Fitted, Schedule, fit
from pyg_csc._benchmark.journal import Journal
from pyg_csc._benchmark.network import Network, Plan
from pyg_csc._benchmark.object_hashes import UnreadableError, contents, digest
from pyg_csc._benchmark.splits import Split
from pyg_csc._benchmark.task import Task
from pyg_csc._study.runs import as_choices, describe_error
from pyg_csc._utils.checks import check_int, check_positive
from pyg_csc._utils.resources import check_network
from pyg_csc._utils.seeds import seeded_torch

_TRIAL_EPOCHS = 3


class Setting(NamedTuple):
    num_layers: int
    lr: float
    weight_decay: float


@dataclass(frozen=True)
class Protocol:
    epochs: int
    grid: Sequence[Setting]
    hidden_channels: int
    batch_size: int

    @classmethod
    def of(
        cls, level: str, epochs: Any, num_layers: Any, lr: Any, weight_decay: Any, *sizes: int
    ) -> 'Protocol':
        """What is ``None`` gets its usual value. Shallow models take Kipf and Welling's (2017)."""
        if num_layers is None:
            num_layers = {'graph': 4, 'node': (2, 5), 'link': 2}[level]
        grid = []
        for depth in as_choices('num_layers', num_layers):
            check_network(depth, sizes[0], 8)  # Two a layer, with gradients and Adam's moments.
            is_shallow = depth <= 2 and level != 'graph'
            usual = (0.01, 5e-4 * (level == 'node')) if is_shallow else (0.003, 0)
            decay = usual[1] if weight_decay is None else weight_decay
            decay = check_positive('weight_decay', decay, or_zero=True)
            rates = as_choices('lr', usual[0] if lr is None else lr)
            grid += [Setting(int(depth), check_positive('lr', rate), decay) for rate in rates]
        epochs = (100 if level == 'graph' else 200) if epochs is None else epochs
        return cls(check_int('epochs', epochs), grid, *sizes)


class Contender:
    """A model through all its runs. It is tried at once, so that a mistake in it shows at once."""

    def __init__(
        self, name: str, model: Any, task: Task, protocol: Protocol, device: torch.device
    ) -> None:
        self.name, self.model, self.task, self.protocol = name, model, task, protocol
        self.error, self._has_warned = '', False
        self._grid, self.is_solver = list(protocol.grid), is_solver(model)
        try:
            if self.is_solver:
                self._solver = class_of(model)(task)
                return
            if isinstance(model, str):
                model = functools.partial(make_reference, class_of(model), task.level)
            with seeded_torch(0):
                self._plan = Plan(model, task, protocol.hidden_channels, device)
                self._plan = self._plan.fitted(protocol.grid[0].num_layers)
            if not _takes_depth(model):
                distinct: dict[Any, Setting] = {}
                for each in protocol.grid:
                    distinct.setdefault(each[1:], each)
                self._grid = list(distinct.values())
        except (Exception, SystemExit) as error:
            self.error = self._reported(error)

    def key(self, journal: Journal) -> str | None:
        """What its runs are kept under, or ``None`` if nothing would show another to be the same.

        It is made of what the model does, since no reading of it finds everything, and of what it
        holds, since a setting may first act late in training.
        """
        if self.error or not journal.folder:
            return None
        try:
            work = [self.name, self.task.digest, repr(self.protocol)]
            if self.is_solver:
                return journal.model_key(work, {})
            (done, held), (done_again, held_again) = self._trial(), self._trial()
        except UnreadableError as error:
            reason = f'it or the data holds {error}, which cannot be read'
        except (Exception, SystemExit) as error:
            self.error = self._reported(error)
            return None
        else:
            if done == done_again:
                steady = {path: own for path, own in held.items() if held_again.get(path) == own}
                return journal.model_key([*work, str(self._plan.device), done], steady)
            reason = 'two trials from one seed differed'
        warnings.warn(f'{self.name} is trained anew in every call: {reason}', stacklevel=3)
        return None

    def run(
        self, split: Split, is_new: np.ndarray, seed: int, advance: Callable[[float], Any]
    ) -> dict[str, Any]:
        if self.error:
            return {'error': self.error}
        target, start = self.task.target, time.perf_counter()
        try:
            best = self._solver.fit(split) if self.is_solver else self._train(split, seed, advance)
            if not best.test_out.isfinite().all():
                raise FloatingPointError('the model gives NaN or infinity on a test item')
        except (Exception, SystemExit) as error:
            return {'error': self._reported(error)}
        y = target.y[split.test]
        return {
            'test': target.score(best.test_out, y),
            'test_no_twin': target.score(best.test_out[is_new], y[is_new]),
            'validation': target.sign * best.merit[0] if np.isfinite(best.merit[0]) else np.nan,
            'seconds': time.perf_counter() - start,
            'num_parameters': best.num_parameters,
            **best.choice,
        }

    def _train(self, split: Split, seed: int, advance: Callable[[float], Any]) -> Fitted:
        tried, share = [], 0.99 / len(self._grid) / self.protocol.epochs
        for setting in self._grid:
            with self._seeded(setting, seed) as (network, schedule):
                found = fit(network, split, schedule, lambda: advance(share))
            if found:
                tried.append(found._replace(choice=setting._asdict() | found.choice))
        if not tried:
            raise FloatingPointError('the outputs became NaN or infinite: try a lower lr')
        return max(tried, key=lambda each: each.merit)

    def _trial(self) -> tuple[list[str], dict[str, str]]:
        """A few steps with each setting: the hashes of all outputs, weights and gradients, and
        then the contents of the models and of what built them.
        """
        own, split, done, built = self.protocol, self.task.splits[0], [], []
        if self.task.level == 'graph':
            split = Split(*(part[:: max(len(part) // own.batch_size, 1)] for part in split))
        for setting in self._grid:
            with _deterministic(), self._seeded(setting, 0) as (network, schedule):
                network.register_forward_hook(lambda _, __, out: done.append(digest(out)))
                fit(network, split, schedule._replace(epochs=_TRIAL_EPOCHS), lambda: None)
            done.append(digest([(weight, weight.grad) for weight in network.parameters()]))
            built.append(network.model)
        return done, contents({'maker': self.model, 'model': built})

    @contextlib.contextmanager
    def _seeded(self, setting: Setting, seed: int) -> Iterator[tuple[Network, Schedule]]:
        """A new network, to be trained with the global generators seeded."""
        own = self.protocol
        with seeded_torch(seed), _seeded_global(np.random, 'get_state', 'set_state', seed):
            network = Network(self._plan, setting.num_layers)
            # Not before: PyG's Sequential draws a name for its code, and two must not share one.
            with _seeded_global(random, 'getstate', 'setstate', seed):
                yield (
                    network,
                    Schedule(own.epochs, setting.lr, setting.weight_decay, own.batch_size),
                )

    def _reported(self, error: BaseException) -> str:
        if not self._has_warned:
            warnings.warn(
                f'{self.name} failed, and the others go on: {describe_error(error)}', stacklevel=2
            )
        self._has_warned = True
        return describe_error(error)


def _takes_depth(model: Any) -> bool:
    if isinstance(model, torch.nn.Module):
        return False
    fixed = getattr(model, 'keywords', ())  # Of a functools.partial.
    return 'num_layers' in inspect.signature(model).parameters and 'num_layers' not in fixed


@contextlib.contextmanager
def _seeded_global(module: Any, get_state: str, set_state: str, seed: int) -> Iterator[None]:
    state = getattr(module, get_state)()
    module.seed(seed % 2**32)
    try:
        yield
    finally:
        getattr(module, set_state)(state)


@contextlib.contextmanager
def _deterministic() -> Iterator[None]:
    """Threads then add up in one order. An operator that cannot shows in the trial's result."""
    mode = torch.get_deterministic_debug_mode()
    torch.set_deterministic_debug_mode('warn')
    try:
        with warnings.catch_warnings(action='ignore'):
            yield
    finally:
        torch.set_deterministic_debug_mode(mode)
