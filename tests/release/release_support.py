"""Reads the fixtures that each release wrote, and compares with them."""

import json
from pathlib import Path

import numpy as np
import pytest

FIXTURES = Path(__file__).resolve().parent / "fixtures"
RELEASES = [FIXTURES, FIXTURES.with_name("fixtures-1496718")]


def record(name, release=FIXTURES):
    return json.loads((release / f"{name}.json").read_text())


def entries(name):
    """Of every release: the stem of a file's path, and what was recorded of it."""
    return [
        pytest.param(release / stem, entry, id=f"{release.name}/{stem}")
        for release in RELEASES
        for stem, entry in record(name, release).items()
    ]


def metadata_of(path):
    raw = Path(path).read_bytes()
    header = json.loads(raw[8 : 8 + int.from_bytes(raw[:8], "little")])
    return {key: json.loads(text) for key, text in header.get("__metadata__", {}).items()}


def assert_logits(actual, stem, tolerance):
    """Each output is within `tolerance` of its spread over the nodes, or float32's last two bits.

    A norm over the whole array would hide a small output beside a large one, or behind its mean.
    """
    expected = np.load(f"{stem}.npy")
    assert actual.shape == expected.shape
    allowed = tolerance * np.ptp(expected, axis=0) + 4 * np.spacing(np.abs(expected))
    assert np.max(np.abs(actual - expected) / allowed) <= 1


def assert_holds(actual, expected, tolerance=0.0, path=""):
    """`actual` has all of `expected`, with fractions within `tolerance`. It may have more keys."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert key in actual, f"{path}.{key} is gone"
            assert_holds(actual[key], value, tolerance, f"{path}.{key}")
    elif isinstance(expected, list):
        assert len(actual) == len(expected), path
        for index, value in enumerate(expected):
            assert_holds(actual[index], value, tolerance, f"{path}[{index}]")
    elif isinstance(expected, float):
        assert abs(actual - expected) <= tolerance * max(abs(expected), 1), path
    else:
        assert actual == expected, path
