"""A run's findings and tables."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ._program import StrPath, command

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Finding:
    """What a stage found, in a sentence. `evidence` is the stage's file that shows it."""

    stage: str
    kind: Literal["problem", "result", "caution"]
    sentence: str
    evidence: str | None


@dataclass(frozen=True, repr=False)
class Results:
    """One run of a pipeline. Its tables are read from the cache, so a later run does not change them."""

    run: str
    pipeline: str
    cache: Path
    folder: Path
    """Where the tables were published as CSV files."""
    report: Path | None
    findings: list[Finding]
    tables: dict[str, list[str]]
    """The names of each stage's tables."""
    _text: str

    def table(self, stage: str, name: str | None = None, where: Mapping[str, object] | None = None) -> pd.DataFrame:
        """One table of all a stage's tasks, with their axes as the first columns. By default, its main table.

        `where` keeps the tasks with these labels, as in `{"k": 4}`.
        """
        return self._read(stage, name, where, wide=False)

    def loadings(self, stage: str, where: Mapping[str, object] | None = None) -> pd.DataFrame:
        """One fit's loadings, with a row per item and a column per factor. `where` picks the fit by its labels."""
        table = self._read(stage, "loadings", where, wide=True)
        return table.set_index(table.columns[0])

    def __repr__(self) -> str:
        return self._text

    def _read(self, stage: str, name: str | None, where: Mapping[str, object] | None, wide: bool) -> pd.DataFrame:
        import pandas as pd  # Takes a second, which a run need not wait for.

        names = [self.run, stage, *([name] if name else [])]
        printed = command("table", *names, pipeline=self.pipeline, cache=self.cache, where=where, wide=wide, json=True)
        return pd.DataFrame({it["name"]: _column(it["type"], it["cells"]) for it in json.loads(printed)})


def read_results(run: StrPath, *, cache: StrPath | None = None) -> Results:
    """An earlier run, by its pipeline file, its results folder or its id. Computes nothing."""
    found = json.loads(command("results", run, cache=cache, json=True))
    return Results(
        run=found["run"],
        pipeline=found["pipeline"],
        cache=Path(found["cache"]),
        folder=Path(found["folder"]),
        report=Path(found["report"]) if found["report"] else None,
        findings=[Finding(it["stage"], it["kind"], it["sentence"], it["evidence"]) for it in found["findings"]],
        tables=found["tables"],
        _text=found["text"],
    )


def _column(kind: str, cells: list[str | None]) -> pd.Series[Any]:
    import pandas as pd

    if kind == "text":
        return pd.Series(cells)
    if kind == "flag":
        return pd.Series([cell and cell == "TRUE" for cell in cells], dtype="boolean" if None in cells else "bool")
    # As with `read_csv`, whole numbers with gaps among them become floats.
    is_whole = kind == "integer" and None not in cells
    return pd.Series([float(cell or "nan") for cell in cells], dtype="int64" if is_whole else "float64")
