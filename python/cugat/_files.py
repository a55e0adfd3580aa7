"""The paths and the files of the caller."""

import os
import shutil
import tempfile
from pathlib import Path


def absolute(path: str | os.PathLike[str]) -> Path:
    """A result reads its files again later, when the working folder may be another."""
    return Path(path).expanduser().absolute()


def write_atomically(path: str | os.PathLike[str], contents: bytes) -> None:
    """A failure leaves an old file whole."""
    target = absolute(path).resolve()
    with tempfile.TemporaryDirectory(prefix=".cugat-", dir=target.parent) as folder:
        with open(Path(folder, target.name), "wb") as file:
            file.write(contents)
            file.flush()
            os.fsync(file.fileno())
        if target.is_file():
            shutil.copymode(target, file.name)
        os.replace(file.name, target)
