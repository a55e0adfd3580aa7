"""Lets pickle find the classes that earlier releases stored under other modules' names."""

import sys

from cugat._model import _preprocessing, _readouts, _stages
from cugat._ops import _attention, _indices


def register_old_modules() -> None:
    """Gives the modules of a pickled Model or Graph their old names too."""
    for module in _attention, _indices, _preprocessing, _readouts, _stages:
        sys.modules["cugat." + module.__name__.rpartition(".")[2]] = module
