"""Prints this Python's version, its own files, and the folders that it imports from."""

import os
import sys


def say(kind: str, value: str) -> None:
    sys.stdout.buffer.write(os.fsencode(f"\nitemflow\t{kind}\t{value}\n"))


say("version", " ".join(sys.version.split()))
say("file", sys.executable)
say("file", getattr(sys.modules.get("sitecustomize"), "__file__", ""))
standard = os.path.dirname(os.__file__)
for folder in sys.path:
    if folder.endswith(("site-packages", "dist-packages")):
        say("library", folder)
    elif folder != standard and os.path.basename(folder) != "lib-dynload":
        say("sources", folder)

# An editable install may map names to folders in an import hook, instead of on the path.
for name, module in sorted(sys.modules.items()):
    if name.startswith("__editable__"):
        for source in getattr(module, "MAPPING", {}).values():
            say("library" if os.path.isdir(source) else "file", source)
            say("file", source + ".py")
for finder in sys.meta_path:
    for source in getattr(finder, "_redirections", {}).values():
        is_package = source.endswith("__init__.py")
        say(*(("library", os.path.dirname(source)) if is_package else ("file", source)))
