"""Finds the itemflow program, calls it, and passes on what it says."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib.metadata import files
from pathlib import Path

StrPath = str | os.PathLike[str]


class ItemflowError(Exception):
    """itemflow refused or failed. The message is its own."""


class ItemflowWarning(UserWarning):
    """Something that itemflow wants known, such as that an edited result was moved aside."""


@dataclass(frozen=True)
class Ended:
    output: str
    error: str | None

    def checked(self) -> str:
        if self.error is not None:
            raise ItemflowError(self.error)
        return self.output


def binary() -> Path:
    """The program: the one that `ITEMFLOW_BINARY` names, or else the one installed with this package."""
    if chosen := os.environ.get("ITEMFLOW_BINARY"):
        return Path(chosen)
    for file in files("itemflow") or []:
        if file.name in ("itemflow", "itemflow.exe"):
            return Path(file.locate()).resolve()
    raise ItemflowError("this package was installed without its program; install it again, or set ITEMFLOW_BINARY")


def command(name: str, /, *arguments: StrPath, quiet: bool = False, **options: object) -> str:
    """Runs any of itemflow's commands and returns what it prints: `command("plan", "study.toml", only="Y")`.

    An option is a flag without its dashes. `True` gives the bare flag, and a list or a dict repeats it.
    """
    return call(name, arguments, options, quiet).checked()


def call(name: str, arguments: Iterable[StrPath], options: Mapping[str, object], quiet: bool) -> Ended:
    flags = [flag for option, value in options.items() for flag in _flags(option, value)]
    line = [str(binary()), name, "--json-messages", *flags, "--", *map(os.path.expanduser, arguments)]
    errors, cautions = [], []
    # The output goes to a file, since a full pipe would stall the program while we read its messages.
    with tempfile.TemporaryFile() as output:
        try:
            process = subprocess.Popen(
                line,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
            )
        except OSError as error:
            raise ItemflowError(f"cannot start {line[0]}: {error.strerror}") from None
        with process:
            try:
                for kind, text in map(_message, process.stderr or []):
                    if kind == "error":
                        errors.append(text)
                    elif kind == "warning":
                        cautions.append(text)
                    elif not quiet:
                        print(text, file=sys.stderr, flush=True)
            except BaseException:
                # As Ctrl-C would, so that it also cancels its jobs on a cluster.
                process.send_signal(signal.SIGTERM if sys.platform == "win32" else signal.SIGINT)
                process.communicate()
                raise
        output.seek(0)
        printed = output.read().decode()
    for text in cautions:
        warnings.warn(text, ItemflowWarning, stacklevel=3)
    if process.returncode == 0:
        return Ended(printed, None)
    return Ended(printed, "\n".join(errors).strip() or printed or f"itemflow ended with status {process.returncode}")


def _message(line: str) -> tuple[str, str]:
    """A line that is not JSON is about a wrong flag, or from the system."""
    try:
        message = json.loads(line)
        return message["kind"], message["text"]
    except (ValueError, TypeError, KeyError):
        return "error", line.rstrip()


def _flags(option: str, value: object) -> list[str]:
    flag = "--" + option.replace("_", "-")
    if value is None or value is False:
        return []
    if value is True:
        return [flag]
    if option == "set" and isinstance(value, Mapping):
        return ["--set-json=" + json.dumps(dict(value), default=_plain)]
    if isinstance(value, os.PathLike):
        return [f"{flag}={os.path.expanduser(value)}"]
    if isinstance(value, Mapping):
        return [f"{flag}={name}={entry}" for name, entry in value.items()]
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [f"{flag}={entry}" for entry in value]
    return [f"{flag}={value}"]


def _plain(value: object) -> object:
    """What JSON lacks: paths, ranges, and numpy's numbers and arrays."""
    if isinstance(value, os.PathLike):
        return os.path.expanduser(value)
    if isinstance(value, range):
        return list(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"`set` takes numbers, text, paths, lists and dicts, not a {type(value).__name__}")
