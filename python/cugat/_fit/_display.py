"""Shows a command's lines and its progress, on a terminal or in a notebook."""

import inspect
import os
import warnings
from pathlib import Path
from typing import Any

from cugat._fit._command import Event

with warnings.catch_warnings():  # In a notebook without widgets, it warns and draws text.
    warnings.simplefilter("ignore")
    from tqdm.auto import tqdm


def warn_caller(message: str) -> None:
    """Warns at the first line outside this package, so that each place in a program hears it."""
    package = os.path.dirname(os.path.dirname(__file__))
    level, frame = 1, inspect.currentframe()
    while frame is not None and frame.f_code.co_filename.startswith(package + os.sep):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, stacklevel=level)


class Display:
    """Call it with each event of a run. `scratch` is the folder of files that are ours."""

    def __init__(self, scratch: Path, verbose: bool, runs: int = 1) -> None:
        self._prefix = str(scratch) + os.sep
        self._verbose = verbose
        self._runs = runs
        self._bar: Any = None

    def reword(self, line: str) -> str:
        return line.replace(self._prefix, "")

    def __call__(self, event: Event) -> None:
        if not self._verbose or (event.topic == "wrote" and self._prefix in event.text):
            return
        if event.kind == "progress" and event.text:
            self._advance(event.finished_runs if self._runs > 1 else event.epoch, event.text)
        elif event.kind in ("remark", "result"):
            self.close()
            print(f"{event.topic:<9} {self.reword(event.text)}", flush=True)

    def _advance(self, count: int, description: str) -> None:
        if self._bar is None:
            # One run stops early, so it has no total to fill a bar towards.
            total = self._runs if self._runs > 1 else None
            layout = "{bar:12} {elapsed} {desc}" if total else "{elapsed} {desc}"
            self._bar = tqdm(
                desc=description, total=total, bar_format=layout, miniters=0, leave=False
            )
        self._bar.set_description_str(description, refresh=False)
        self._bar.update(max(count - self._bar.n, 0))

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None
