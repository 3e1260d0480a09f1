"""How long and in what batches the models train, and the settings that nobody chose."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pyg_csc._benchmark.task import Task
from pyg_csc._study.runs import as_choices
from pyg_csc._utils.checks import check_int, check_positive, check_type
from pyg_csc._utils.resources import check_network

Settings = dict[str, Any]  # Arguments of a model and of its optimiser, by name.

OF_ADAM = ('lr', 'weight_decay', 'betas', 'eps', 'amsgrad', 'decoupled_weight_decay')
_WIDTH, _STEPS = 64, 2000


@dataclass(frozen=True)
class Protocol:
    """
    Attributes:
        given: For each setting that the caller gave, its values.
        threads: Of each run. Sums depend on their number, so it follows from nothing else.
    """

    level: str
    epochs: int
    batch_size: int
    num_neighbors: Any
    threads: int
    given: dict[str, list[Any]]

    @classmethod
    def of(
        cls,
        task: Task,
        epochs: int | None,
        batch_size: int | None,
        num_neighbors: Any,
        threads: int,
        **settings: Any,
    ) -> 'Protocol':
        """What is ``None`` gets its usual value."""
        is_sampled = num_neighbors is not None
        if is_sampled and task.level == 'graph':
            raise ValueError('num_neighbors samples nodes or links, not graphs: leave it out')
        if is_sampled:
            check_type('num_neighbors', num_neighbors, (list, tuple, Mapping), 'a list of numbers')
        batch_size = (1024 if is_sampled else 64) if batch_size is None else batch_size
        batch_size = check_int('batch_size', batch_size, 2)
        if epochs is None:
            steps = math.ceil(len(task.splits[0].train) / batch_size) if is_sampled else 1
            epochs = 100 if task.level == 'graph' else min(max(_STEPS // steps, 10), 200)
        given = {
            name: [_checked(name, each) for each in as_choices(name, values)]
            for name, values in settings.items()
            if values is not None
        }
        sizes = check_int('epochs', epochs), batch_size, num_neighbors
        own = cls(task.level, *sizes, check_int('threads', threads, 1, 4096), given)
        for each in own.grid:  # Two matrices a layer, with gradients and Adam's moments.
            check_network(each['num_layers'], own.hidden_channels, 8)
        return own

    @property
    def is_batched(self) -> bool:
        return self.level == 'graph' or self.num_neighbors is not None

    @property
    def num_hops(self) -> int | None:
        if (amounts := self.num_neighbors) is None:
            return None
        return len(next(iter(amounts.values()), ()) if isinstance(amounts, Mapping) else amounts)

    @property
    def hidden_channels(self) -> int:
        return self.given.get('hidden_channels', [_WIDTH])[0]

    @property
    def depths(self) -> list[int]:
        usual = {'graph': [4], 'node': [2, 5], 'link': [2]}[self.level]
        return self.given.get('num_layers') or ([self.num_hops] if self.num_hops else usual)

    @property
    def grid(self) -> list[Settings]:
        """What a run chooses from, without a search."""
        grid = [{'num_layers': depth} for depth in self.depths]
        for name in ('lr', 'weight_decay'):
            if name in self.given:
                grid = [own | {name: each} for own in grid for each in self.given[name]]
        return list(map(self.completed, grid))

    def completed(self, settings: Settings) -> Settings:
        """With a depth and a rate. Shallow models take Kipf and Welling's (2017)."""
        depth = settings.get('num_layers', self.depths[0])
        is_shallow = depth <= 2 and self.level != 'graph'
        usual = {'lr': 0.01, 'weight_decay': 5e-4 * (self.level == 'node')}
        usual = usual if is_shallow else {'lr': 0.003, 'weight_decay': 0.0}
        given = {name: self.given[name][0] for name in usual if name in self.given}
        return {'num_layers': depth} | usual | given | settings

    def described(self) -> dict[str, Any]:
        amounts = self.num_neighbors
        if isinstance(amounts, Mapping):
            amounts = {'__'.join(kind): list(own) for kind, own in amounts.items()}
        sizes: dict[str, Any] = {'hidden_channels': self.hidden_channels, 'batch_size': None}
        if self.is_batched:
            sizes['batch_size'] = self.batch_size
        others = {'num_neighbors': amounts, 'threads': self.threads}
        return {'epochs': self.epochs, 'grid': self.grid} | sizes | others


def _checked(name: str, value: Any) -> Any:
    if name in ('lr', 'weight_decay'):
        return check_positive(name, value, or_zero=name == 'weight_decay')
    return check_int(name, value)
