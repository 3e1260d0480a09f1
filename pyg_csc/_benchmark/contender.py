"""One model on one data set: the settings that it chooses from, its trials and its runs."""

import contextlib
import functools
import inspect
import random
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch_geometric.nn.models.basic_gnn import BasicGNN

from pyg_csc._benchmark.architectures import make_reference, make_searched, make_typed
from pyg_csc._benchmark.baselines import class_of, is_solver
from pyg_csc._benchmark.fitting import Fitted, fit
from pyg_csc._benchmark.journal import Journal
from pyg_csc._benchmark.network import Network, Plan
from pyg_csc._benchmark.object_hashes import UnreadableError, contents, digest
from pyg_csc._benchmark.paired import jackknife
from pyg_csc._benchmark.protocol import OF_ADAM, Protocol, Settings
from pyg_csc._benchmark.run_state import (
    deterministic,
    forgetting_generated_code,
    on_threads,
    seeded_global,
)
from pyg_csc._benchmark.search import Trial
from pyg_csc._benchmark.spaces import Space, described, examples, read_space, usual_space
from pyg_csc._benchmark.splits import Split
from pyg_csc._benchmark.task import Task
from pyg_csc._study.models import takes_argument
from pyg_csc._study.runs import describe_error
from pyg_csc._utils.seeds import derive_seed, seeded_torch
from pyg_csc.models import LinkNet

_TRIAL_EPOCHS = 3
_SIZES = ('hidden_channels', 'num_layers')
DIVERGED = 'the outputs became NaN or infinite: try a lower lr'

Tick = Callable[[float], Any]  # Takes the share of a run that was just done.


class Contender:
    """It is tried at once, so that a mistake in it shows at once.

    It does not hold its task, which goes to a worker once for all contenders.

    Args:
        asked: What the caller wants searched, of which it takes the names that it knows. It is
            ``None`` without a search.

    Attributes:
        space: What it searches, if anything.
        grid: What a run chooses from otherwise.
        num_starts: How many of the usual first trials it takes. The deep one needs residuals.
        has_depth: Whether the ``num_layers`` of its settings is its depth.
        not_taken: The sizes that others are given or search, and that it has no argument for.
    """

    def __init__(
        self,
        name: str,
        model: Any,
        task: Task,
        protocol: Protocol,
        device: torch.device,
        asked: Space | None,
    ) -> None:
        self.name, self.model, self.protocol, self.error = name, model, protocol, ''
        self.is_solver, self._solver = is_solver(model), None
        self.is_reference = isinstance(model, str) and issubclass(class_of(model), BasicGNN)
        self.grid, self.space = protocol.grid, asked
        self.num_starts = 2 if self.is_reference else int(not (self.is_solver or asked))
        self.has_depth, self.not_taken = True, list[str]()
        if self.is_solver:
            self.grid = class_of(model).grid
            own = read_space(class_of(model).space) if asked is not None else {}
            self.space = {name: (asked or {}).get(name, own[name]) for name in own} or None
            return
        try:
            with seeded_torch(0):
                self._prepare(Plan(self._maker(task), task, protocol, device))
        except (Exception, SystemExit) as error:
            self.error = describe_error(error)

    def key(self, task: Task, journal: Journal) -> str | None:
        """What its runs are kept under, or ``None`` if nothing would show another to be the same.

        It is made of what the model does, since no reading of it finds everything, and of what it
        holds, since a setting may first act late in training.
        """
        if self.error or not journal.folder:
            return None
        try:
            work = [self.name, task.digest, task.target.metric, repr(self.protocol)]
            work += [digest((task.target.own, self.space))]
            if self.is_solver:
                return journal.model_key(work, {})
            (done, held), (done_again, held_again) = self._probe(task), self._probe(task)
        except UnreadableError as error:
            reason = f'it or the data holds {error}, which cannot be read'
        except (Exception, SystemExit) as error:
            self.error = describe_error(error)
            return None
        else:
            if done == done_again:
                steady = {path: own for path, own in held.items() if held_again.get(path) == own}
                return journal.model_key([*work, str(self._plan.device), done], steady)
            reason = 'two trials from one seed differed'
        warnings.warn(f'{self.name} is trained anew in every call: {reason}', stacklevel=2)
        return None

    def attempt(
        self, task: Task, number: int, seed: int, trial: Trial, tick: Tick
    ) -> dict[str, Any]:
        """One trial of a search on the split of this number. It is given no test item."""
        start, curve, is_pruned = time.perf_counter(), list[float](), False
        split = task.splits[number]._replace(test=task.splits[number].test[:0])

        def gives_up(score: float) -> bool:
            nonlocal is_pruned
            curve.append(score)
            trial.judge.report(score, len(curve))
            is_pruned = bool(trial.judge.should_prune())
            return is_pruned

        try:
            found = self._fit(task, split, seed, [trial.settings], tick, gives_up)
        except (Exception, SystemExit) as error:
            return {'error': describe_error(error)}
        seconds = {'seconds': time.perf_counter() - start}
        if found is None:
            return {'state': 'diverged'} | seconds
        state = 'pruned' if is_pruned else 'complete'
        return {'state': state, 'merit': list(found.merit), 'curve': curve} | seconds

    def run(
        self, task: Task, number: int, seed: int, grid: list[Settings], tick: Tick
    ) -> dict[str, Any]:
        """Chooses from the grid on the validation items, and then scores the test items."""
        split, start = task.splits[number], time.perf_counter()
        try:
            if (best := self._fit(task, split, seed, grid, tick, None)) is None:
                raise FloatingPointError(DIVERGED)
            if not best.test_out.isfinite().all():
                raise FloatingPointError('the model gives NaN or infinity on a test item')
            score = functools.partial(task.score, best.test_out, split.test)
            merit, seconds = best.merit[0], time.perf_counter() - start
            return {
                'test': score(),
                'test_no_twin': score(task.is_new(split)),
                'validation': task.target.sign * merit if np.isfinite(merit) else np.nan,
                'seconds': seconds,
                'num_parameters': best.num_parameters,
                'chosen': described(best.choice),
                'guesses': task.target.guess(best.test_out).tolist(),
                'jackknife': jackknife(score, len(split.test)),
            }
        except (Exception, SystemExit) as error:
            return {'error': describe_error(error)}

    def _maker(self, task: Task) -> Any:
        if not isinstance(self.model, str):
            return self.model
        kind = class_of(self.model)
        if kind is LinkNet:
            return kind
        if self.is_reference and task.kind is not None:
            return functools.partial(make_typed, kind)
        is_searched = self.is_reference and self.space is not None
        return functools.partial(make_searched if is_searched else make_reference, kind, task.level)

    def _prepare(self, plan: Plan) -> None:
        asked, maker, errors = self.space, plan.model, []
        if not _takes_depth(maker):
            distinct = {(own['lr'], own['weight_decay']): own for own in reversed(self.grid)}
            self.grid = [own for own in self.grid if own in distinct.values()]
        self.space = None if asked is None else self._space_of(plan, asked)
        named = [name for name in self.space or () if _is_argument(maker, name)]
        self.has_depth = _takes_depth(maker) or 'num_layers' in named
        wanted = [name for name in _SIZES if asked is not None or name in self.protocol.given]
        if not any(name in named for name in asked or ()):
            self.not_taken = [name for name in wanted if not takes_argument(maker, name)]
        for settings in examples(self.space) if self.space else self.grid[:1]:
            try:
                settings = self.protocol.completed(settings)
                fitted = replace(plan, arguments=tuple(named)).fitted(settings)
            except Exception as error:
                errors.append(error)
                # A model with **kwargs shows only now whether it knows a name.
                unknown = [name for name in named if f"keyword argument '{name}'" in str(error)]
                if asked and unknown and unknown[0] in asked:
                    self.space = {name: own for name, own in asked.items() if name != unknown[0]}
                    return self._prepare(plan)
            else:
                self._plan = replace(fitted, task=None)  # type: ignore[arg-type]
                self._probed = [settings] if self.space else self.grid
                if self.space and not isinstance(self.model, str):
                    self._probed = list(map(self.protocol.completed, examples(self.space)))
                return None
        raise errors[0]

    def _space_of(self, plan: Plan, asked: Space) -> Space:
        """A reference model's own, and that of a model for which nothing was asked."""
        maker, protocol = plan.model, self.protocol
        free = (*OF_ADAM, *['batch_size'] * protocol.is_batched)
        own = {
            name: values
            for name, values in asked.items()
            if name in free
            or takes_argument(maker, name)
            # A reference model hands other keywords to single layers, on which `act` has no effect.
            or (
                _is_argument(maker, name)
                and not (self.is_reference and takes_argument(BasicGNN, name))
            )
        }
        usual = usual_space(protocol, self.is_reference)
        if own and not self.is_reference:
            usual = read_space({'num_layers': protocol.depths} | protocol.given)
        fixed = getattr(maker, 'keywords', ())
        return {
            name: values
            for name, values in usual.items()
            if name in free or (takes_argument(maker, name) and name not in fixed)
        } | own

    def _fit(
        self, task: Task, split: Split, seed: int, grid: list[Settings], tick: Tick, gives_up: Any
    ) -> Fitted | None:
        tried, epochs = [], self.protocol.epochs
        if self.is_solver:
            self._solver = self._solver or class_of(self.model)(task)
            with on_threads(self.protocol.threads):
                return self._solver.fit(split, grid)
        for settings in map(self.protocol.completed, grid):
            with self._seeded(task, settings, seed) as network:
                found = fit(network, split, epochs, lambda: tick(1 / len(grid) / epochs), gives_up)
            if found:
                tried.append(found._replace(choice=settings | found.choice))
        return max(tried, key=lambda each: each.merit, default=None)

    def _probe(self, task: Task) -> tuple[list[str], dict[str, str]]:
        """A few steps with each setting: the hashes of all outputs, weights and gradients, and
        then the contents of the models and of what built them.
        """
        own, split, done, built = self.protocol, task.splits[0], [], []
        if own.is_batched:
            split = Split(*(part[:: max(len(part) // own.batch_size, 1)] for part in split))
        for settings in self._probed:
            try:
                with deterministic(), self._seeded(task, settings, 0) as network:
                    network.register_forward_hook(lambda _, __, out: done.append(digest(out)))
                    fit(network, split, _TRIAL_EPOCHS, lambda: None)
            except Exception:
                if not self.space:  # A search may have settings that fail.
                    raise
                continue
            done.append(digest([(weight, weight.grad) for weight in network.parameters()]))
            built.append(network.model)
        return done, contents({'maker': self.model, 'model': built})

    @contextlib.contextmanager
    def _seeded(self, task: Task, settings: Settings, seed: int) -> Iterator[Network]:
        """A new network, to be trained with the global generators seeded."""
        with (
            on_threads(self.protocol.threads),
            seeded_torch(seed),
            seeded_global(np.random, 'get_state', 'set_state', seed),
            seeded_global(random, 'getstate', 'setstate', derive_seed(seed)),
        ):
            with forgetting_generated_code():
                network = Network(replace(self._plan, task=task), settings)
            yield network


def _takes_depth(model: Any) -> bool:
    return takes_argument(model, 'num_layers') and 'num_layers' not in getattr(
        model, 'keywords', ()
    )


def _is_argument(model: Any, name: str) -> bool:
    """Whether the model, and not its optimiser, gets a setting of this name."""
    if isinstance(model, torch.nn.Module) or name in ('lr', 'weight_decay', 'batch_size'):
        return False
    parameters = inspect.signature(model).parameters
    takes_any = any(each.kind == each.VAR_KEYWORD for each in parameters.values())
    return name in parameters or (
        takes_any and name not in OF_ADAM and not takes_argument(model, name)
    )
