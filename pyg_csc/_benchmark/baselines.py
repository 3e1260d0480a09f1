"""The baselines of a benchmark. A new one is a class, and a line in ``BASELINES``."""

from typing import Any, NamedTuple

from torch.nn import Module

from pyg_csc._benchmark.architectures import EdgeBlind
from pyg_csc._benchmark.kernel import Kernel
from pyg_csc._benchmark.resource_allocation import ResourceAllocation
from pyg_csc._study.items import LEVELS
from pyg_csc._study.models import STOCK
from pyg_csc.models import LinkNet


class Baseline(NamedTuple):
    """Its name in the table, its class, and the levels that it is for.

    The class is a network that takes the arguments of PyG's ``GCN``. Or it is a solver that draws
    no random numbers, as ``Kernel`` is: it takes the ``Task``, and has ``fit(split, grid)``, the
    ``grid`` that it usually chooses from, and the ``space`` that a search draws from.
    """

    title: str
    kind: Any
    levels: tuple[str, ...] = LEVELS


BASELINES = {
    'gcn': Baseline('GCN', STOCK['gcn']),
    'sage': Baseline('GraphSAGE', STOCK['sage']),
    'gin': Baseline('GIN', STOCK['gin']),
    'stable': Baseline('StableNet', STOCK['stable']),
    'link': Baseline('LinkNet', LinkNet, ('link',)),
    'ra': Baseline('Resource allocation', ResourceAllocation, ('link',)),
    'wl': Baseline('WL kernel', Kernel),
    'mlp': Baseline('MLP, no edges', EdgeBlind),
}


def class_of(name: str) -> Any:
    """The class of a baseline, or of another stock model."""
    return BASELINES[name].kind if name in BASELINES else STOCK[name]


def is_solver(model: Any) -> bool:
    return isinstance(model, str) and not issubclass(class_of(model), Module)
