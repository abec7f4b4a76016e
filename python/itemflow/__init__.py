"""Runs itemflow's studies, and reads their results as data frames.

import itemflow

results = itemflow.run(itemflow.init("demo"))
results.table("model_comparison")
"""

from importlib.metadata import version

from ._init import init
from ._program import ItemflowError, ItemflowWarning, binary, command
from ._results import Finding, Results, read_results
from ._run import TasksFailed, run

__version__ = version("itemflow")
__all__ = [
    "Finding",
    "ItemflowError",
    "ItemflowWarning",
    "Results",
    "TasksFailed",
    "binary",
    "command",
    "init",
    "read_results",
    "run",
]
