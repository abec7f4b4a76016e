"""Runs a pipeline."""

import json
from collections.abc import Mapping, Sequence

from ._program import ItemflowError, StrPath, call
from ._results import Results, read_results


class TasksFailed(ItemflowError):
    """Some of a run's tasks failed. `results` has those that did not."""

    results: Results


def run(
    pipeline: StrPath,
    *,
    set: Mapping[str, object] | None = None,
    only: str | Sequence[str] | None = None,
    quiet: bool = False,
    **options: object,
) -> Results:
    """Computes what the cache lacks of a pipeline, and returns its results.

    `set` changes vars and parameters for this run, as in `{"vocab.min_df": 5}`. `only` names the stages wanted, and
    `quiet` hides the progress. Any other flag of `itemflow run` is an option: `open=True`, `jobs=2`, `out="tables"`.
    """
    ended = call("run", [pipeline], {"set": set, "only": only, **options, "json": True}, quiet)
    counts = json.loads(ended.output or ended.checked())
    results = read_results(counts["run"], cache=counts["cache"])
    if ended.error is not None:
        failure = TasksFailed(ended.error)
        failure.results = results
        raise failure
    return results
