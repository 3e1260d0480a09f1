"""The models of a call, and what each is asked to search."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import torch

from pyg_csc._benchmark.baselines import BASELINES
from pyg_csc._benchmark.contender import Contender
from pyg_csc._benchmark.protocol import Protocol
from pyg_csc._benchmark.spaces import Space, read_space
from pyg_csc._benchmark.task import Task
from pyg_csc._study.models import named_models
from pyg_csc._utils.checks import check_choice, check_type


class Entries:
    """The user's models, and then the baselines that are not among them.

    Without a search, ``search`` is ``None``.
    """

    def __init__(self, models: Any, baselines: Iterable[str] | None, search: Any) -> None:
        own = named_models(models, BASELINES)
        self._models, stock = dict(own), {each for each in own.values() if isinstance(each, str)}
        keys = BASELINES if baselines is None else baselines
        for key in [keys] if isinstance(keys, str) else keys:
            name = BASELINES[check_choice('each of baselines', key, BASELINES)].title
            if key not in stock:
                self._models[f'{name} (baseline)' if name in own else name] = key
        self._named = list(own if baselines is None else self._models)
        self._asked = [] if search is None else self._read(search, list(own or self._models))

    def contenders(self, task: Task, protocol: Protocol, device: torch.device) -> list[Contender]:
        """Those that are for the task's level."""
        return [
            Contender(name, model, task, protocol, device, self._space(name))
            for name, model in self._models.items()
            if not (isinstance(model, str) and model in BASELINES)
            or task.level in BASELINES[model].levels
        ]

    def check_used(self, by_set: Sequence[list[Contender]]) -> None:
        """Each model and each name of the search must count on some data set."""
        contenders = [each for own in by_set for each in own]
        if unused := set(self._named) - {each.name for each in contenders}:
            raise ValueError(f"{min(unused)} predicts links: leave it out, or pass level='link'")
        if not all(by_set):
            raise ValueError('there is nothing to train: give a model or a baseline')
        for models, space in self._asked:
            known = {name for own in contenders if own.name in models for name in own.space or ()}
            if unknown := [name for name in space if name not in known]:
                raise ValueError(
                    f'search names {unknown[0]!r}, which is no argument of {" or ".join(models)}, '
                    "or of Adam: correct it, or give the model's class or a function that builds it"
                )

    def _read(self, search: Any, takers: list[str]) -> list[tuple[list[str], Space]]:
        """Pairs of some models and their space. What is under no model's name is for ``takers``."""
        check_type('search', search, Mapping, 'a dictionary of names and values')
        names = {model: name for name, model in self._models.items() if isinstance(model, str)}
        names |= {name: name for name in self._models}
        by_model = {key: each for key, each in search.items() if isinstance(each, Mapping)}
        for_all = {key: each for key, each in search.items() if key not in by_model}
        return [(takers, read_space(for_all))] + [
            ([names[check_choice('each model in search', key, names)]], read_space(each))
            for key, each in by_model.items()
        ]

    def _space(self, name: str) -> Space | None:
        spaces = [space for models, space in self._asked if name in models]
        return {key: own[key] for own in spaces for key in own} if self._asked else None
