"""Loads itemflow's results into pandas.

    from read_results import read_results, read_table, read_loadings
    results = read_results("results/study")             # results["sweep"]["summary"], ...
    fits = read_table("results/study", "sweep", "summary")
    one = read_loadings("results/study", "step2", {"depth": 4, "rule": "overlap", "structure": "oblique"})
"""

import re
from pathlib import Path
from urllib.parse import unquote

import pandas as pd

_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|Inf)")
_LABELS = re.compile(
    r"id|item|item_\d+|other|nearest|person|word|text|key|code|class|map_class|group|factor|attribute|category|trait|stem|leading_stem"
)


def read_results(folder, stages=None):
    """Every table of every stage, or of those named, as results[STAGE][TABLE]."""
    results = {}
    for stage in stages or sorted(path.name for path in Path(folder).iterdir() if path.is_dir()):
        tables = {file.stem for task in _task_folders(folder, stage) for file in task.glob("*.csv")}
        for table in sorted(table for table in tables if not re.search(r"\.kept-\d+$", table)):
            results.setdefault(stage, {})[table] = read_table(folder, stage, table)
    return results


def read_table(folder, stage, table="summary"):
    """One table of all a stage's tasks, with their axes as the first columns.

    An unavailable task is one row, with its reason in the column `unavailable`.
    """
    tasks, parts = _task_folders(folder, stage), []
    if not any((task / f"{table}.csv").exists() for task in tasks):
        raise FileNotFoundError(f"the stage {stage} has no table {table}{_reason(tasks)}")
    for task in tasks:
        if (task / f"{table}.csv").exists():
            parts.append((_labels(task), _read_text(task / f"{table}.csv")))
        elif _reason([task]):
            parts.append((_labels(task), pd.DataFrame({"unavailable": [_reason([task], "")]})))
    # A column that is named like an axis and differs from it is kept as NAME_value.
    clashes = {
        axis: f"{axis}_value"
        for labels, part in parts
        for axis, label in labels.items()
        if axis in part and (part[axis] != label).any()
    }
    axes = sorted({axis for labels, _ in parts for axis in labels})
    stacked = pd.concat([part.rename(columns=clashes).assign(**labels) for labels, part in parts])
    names = axes + [name for name in stacked if name not in axes]
    stacked = stacked.reset_index(drop=True)
    stacked = pd.DataFrame({name: _typed(stacked[name], name) for name in names})
    return stacked.sort_values(axes, kind="stable", ignore_index=True) if axes else stacked


def read_loadings(folder, stage, where=None):
    """One fit's loadings, items by factors. `where` picks the task by its labels."""
    wanted = {axis: str(label) for axis, label in (where or {}).items()}
    tasks = [task for task in _task_folders(folder, stage) if wanted.items() <= _labels(task).items()]
    if len(tasks) != 1:
        raise ValueError(f"{len(tasks)} tasks of {stage} match; give a label for each axis in `where`")
    if not (tasks[0] / "loadings.csv").exists():
        raise FileNotFoundError(f"the stage {stage} has no loadings{_reason(tasks)}")
    table = _read_text(tasks[0] / "loadings.csv")
    if list(table.columns[1:3]) != ["factor", "loading"]:
        return table.set_index("item").astype(float)
    wide = table.pivot(index="item", columns="factor", values="loading")
    return wide.loc[table["item"].unique(), table["factor"].unique()].astype(float)


def _task_folders(folder, stage):
    entries = sorted((Path(folder) / stage).iterdir())
    tasks = [entry for entry in entries if entry.is_dir() and "=" in entry.name]
    return [Path(folder) / stage] * (len(tasks) < len(entries)) + tasks


def _labels(task):
    pairs = (pair.split("=", 1) for pair in task.name.split(",") if "=" in pair)
    return {axis: unquote(label) for axis, label in pairs}


def _reason(tasks, lead="; it is unavailable: "):
    files = [task / "unavailable.txt" for task in tasks if (task / "unavailable.txt").exists()]
    return lead + " ".join(files[0].read_text(encoding="utf-8").split()) if files else ""


def _read_text(file):
    table = pd.read_csv(file, dtype=str, keep_default_na=False, na_values=[""], encoding="utf-8")
    return pd.DataFrame({_unguarded(name): table[name].map(_unguarded, na_action="ignore") for name in table})


def _unguarded(text):
    """itemflow puts an apostrophe before text that a spreadsheet would run as a formula."""
    is_guarded = text[:1] == "'" and re.match(r"'+[-=+@\t\r]", text) and not _NUMBER.fullmatch(text.lstrip("'"))
    return text[1:] if is_guarded else text


def _typed(cells, name):
    """Ids, words and patterns such as 0110 stay text, even if they look like numbers."""
    given = cells.dropna().unique()
    if _LABELS.fullmatch(name) or any(re.match(r"0\d", cell) for cell in given):
        return cells
    if all(_NUMBER.fullmatch(cell) for cell in given):
        are_whole = cells.notna().all() and all(re.fullmatch(r"-?\d{1,18}", cell) for cell in given)
        return cells.astype("int64" if are_whole else float)
    if set(given) <= {"TRUE", "FALSE"}:
        return cells.map({"TRUE": True, "FALSE": False}).astype("boolean")
    return cells
