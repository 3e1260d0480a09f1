"""A GNN against the Weisfeiler-Leman tests, and what those tests allow on a data set."""

from pyg_csc.audit.brec_protocol import BRECResult, brec
from pyg_csc.audit.comparison import assert_expressive, compare
from pyg_csc.audit.label_bounds import Bounds, bounds
from pyg_csc.audit.report import Report

__all__ = ['BRECResult', 'Bounds', 'Report', 'assert_expressive', 'bounds', 'brec', 'compare']
