"""The Python side of wavegrind: a pytest plug-in, and `python -m wavegrind`."""

from __future__ import annotations

import shutil
from importlib import metadata
from pathlib import Path


def find_binary() -> str:
    """The `wavegrind` command that came with this package, whose environment need not be activated."""
    try:
        installed = metadata.files("wavegrind") or []
    except metadata.PackageNotFoundError:
        installed = []
    paths = (Path(str(file.locate())) for file in installed if file.name == "wavegrind")
    binary = next((str(path.resolve()) for path in paths if path.is_file()), None) or shutil.which("wavegrind")
    if binary is None:
        raise FileNotFoundError("the wavegrind command is missing; install the package again")
    return binary
