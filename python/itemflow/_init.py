"""Starts a study, from files or data frames."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ._program import ItemflowError, StrPath, command

if TYPE_CHECKING:
    import pandas as pd


def init(
    folder: StrPath,
    *,
    items: StrPath | pd.DataFrame | None = None,
    corpus: StrPath | Sequence[StrPath] | pd.DataFrame | None = None,
    responses: StrPath | pd.DataFrame | None = None,
    scale: str | Sequence[object] | None = None,
    quiet: bool = False,
    **options: object,
) -> Path:
    """Writes a pipeline for your data, or with none the demo study, and returns its file. Overwrites nothing.

    A data frame is saved in the folder's `data/`, with its index unless that only counts the rows. Any other flag of
    `itemflow init` is an option: `missing=[-9, 99]`, `framework="trait"`, `column={"text": "Stem"}`.
    """
    folder = Path(folder).expanduser()
    if scale is not None and not isinstance(scale, str):
        scale = ",".join(map(str, scale))
    written: list[Path] = []
    try:
        for name, data in {"items": items, "corpus": corpus, "responses": responses}.items():
            if isinstance(data, str):
                options[name] = Path(data)
            elif data is None or isinstance(data, (os.PathLike, Sequence)):
                options[name] = data
            else:
                ids = "person" if name == "responses" and not options.get("id_column") else None
                options[name] = _save(_csv(data, ids), folder / "data" / f"{name}.csv", written)
        said = command("init", folder, quiet=quiet, scale=scale, **options)
    except BaseException:
        # They would be in the way of the next try, with mended data.
        for file in written:
            file.unlink()
        raise
    if not quiet:
        print(said, end="", file=sys.stderr)
    return folder / "study.toml"


def _csv(frame: pd.DataFrame, ids: str | None) -> bytes:
    """An index that does more than count the rows is kept, as the column `ids` unless one has ids already."""
    index = frame.index
    is_kept = index.name is not None or (index.is_unique and list(index) != list(range(len(index))))
    has_ids = any(str(name).lower() in ("person", "id") for name in frame.columns)
    return frame.to_csv(
        index=is_kept, index_label=None if has_ids or index.nlevels > 1 else ids, lineterminator="\n"
    ).encode()


def _save(content: bytes, file: Path, written: list[Path]) -> Path:
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
        written.append(file)
    elif file.read_bytes() != content:
        raise ItemflowError(f"{file} already exists with other data, so nothing was written; name a new folder")
    return file
