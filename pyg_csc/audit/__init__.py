"""A GNN against the Weisfeiler-Leman tests and against other models, and what the tests allow."""

from pyg_csc._benchmark.runner import benchmark
from pyg_csc._benchmark.scores import Benchmark
from pyg_csc._study.label_bounds import Bounds, bounds
from pyg_csc.audit.brec_protocol import BRECResult, brec
from pyg_csc.audit.comparison import assert_expressive, compare
from pyg_csc.audit.placement import Placement, place
from pyg_csc.audit.report import Report
from pyg_csc.audit.sweep_result import Sweep
from pyg_csc.audit.sweeps import sweep

__all__ = [
    'BRECResult',
    'Benchmark',
    'Bounds',
    'Placement',
    'Report',
    'Sweep',
    'assert_expressive',
    'benchmark',
    'bounds',
    'brec',
    'compare',
    'place',
    'sweep',
]
