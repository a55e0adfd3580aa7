"""The model of related tables against that of plain_tables.py, which follows docs/tables.md.

The two share the weights, and what was measured of the features.
"""

import csv
import json
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
import torch
from dense_blocks import assert_near, weights_in
from plain_tables import WORDS, Reference, make_tables, write_tables
from safetensors import safe_open
from test_general_against_pytorch import SEED, kept
from torch.nn import functional

BUILD = Path(os.environ.get("CUGAT_BUILD", Path(__file__).parents[2] / "build"))
if (BUILD / "python/cugat").is_dir():
    sys.path.insert(0, str(BUILD / "python"))

import cugat  # noqa: E402

TRAINED = range(8)
BF16_TOLERANCE = 2**-7  # As in precision_test.cpp.


class Run:
    def __init__(self, folder, program, device, dated, fanout, flags):
        if program == "cugat-emulated" and not (BUILD / program).exists():
            pytest.skip("cugat-emulated needs the CUDA toolkit's headers")
        self.folder, self.program, self.device = folder, BUILD / program, device
        self.tables, self.fanout, self.flags = make_tables(dated), fanout, flags.split()
        self.checkpoint, self.model = folder / "run.safetensors", folder / "model.safetensors"
        (folder / "tables").mkdir()
        (folder / "schema.yaml").write_text(
            json.dumps(write_tables(self.tables, folder / "tables"))
        )
        if fanout:
            self.flags += ["--fanout", ",".join(map(str, fanout)), "--batch-size", len(TRAINED)]

    def call(self, command, *words):
        words = [self.program, command, self.folder / "tables", "--device", self.device, *words]
        return json.loads(subprocess.check_output([*map(str, words), "--json"]))

    def train(self, epochs):
        words = ["--schema", self.folder / "schema.yaml", "--epochs", epochs, "--no-baselines"]
        words += ["--column", "items.words=list"]  # They tell nothing of the labels.
        words += ["--lr", 0.01, "--dropout", 0, "--input-dropout", 0, "--no-calibrate"]
        words += ["--no-average-weights", "--checkpoint", self.checkpoint, "--save", self.model]
        return self.call("train", *words, *self.flags)["runs"][0]["history"]

    def reference(self, weights, **keywords):
        with safe_open(self.model, "pt") as file:
            description = json.loads(file.metadata()["cugat_model"])
        readings = {table["name"]: table for table in description["schema"]["tables"]}
        assert len(readings["items"]["feature_names"]) == WORDS
        assert sorted(readings["tags"]["node_ids"]) == ["t0", "t1", "t2", "t3"]
        assert readings["orders"]["missing_flags"] and readings["users"]["missing_flags"]
        return Reference(self.tables, description, weights, self.fanout, **keywords)

    def step(self, epoch, **keywords):
        """The reference at the weights before that step, and the trainer's gradients and losses.

        Two runs of Adam would drift apart, as it magnifies the rounding of a gradient that is zero.
        """
        self.train(epoch)
        weights = weights_in(self.checkpoint, "checkpoint.current.")
        reference = self.reference({n: w.requires_grad_() for n, w in weights.items()}, **keywords)
        before = weights_in(self.checkpoint, "checkpoint.adam_mean.")
        history = self.train(epoch + 1)
        # A step moves Adam's mean a tenth of the way to the gradient.
        after = weights_in(self.checkpoint, "checkpoint.adam_mean.")
        return reference, {n: 10 * after[n] - 9 * before[n] for n in after}, history


def loss_of(reference, items):
    return functional.cross_entropy(reference.logits(items), torch.tensor(items) % 3)


def assert_gradients(gradients, weights, tolerance):
    """A score's tensors have no gradient where each row has one source, or all one slope.

    The last two biases have none once the mean prediction is right. So these sums, which cancel,
    are measured against a tenth of their neighbours' gradients if that is more.
    """
    expected = {n: torch.zeros_like(w) if w.grad is None else w.grad for n, w in weights.items()}
    assert gradients.keys() == expected.keys()
    for name, gradient in expected.items():
        stage = name.removesuffix(".weight").rpartition(".")[0] + "."
        cancels = name in ("head.bias", "norm.bias") or any(
            part in name for part in ("att_", "lin_r", "lin_query", "lin_key")
        )
        scale = max(g.norm() for n, g in expected.items() if n.startswith(stage)) if cancels else 0
        assert (gradients[name] - gradient).norm() <= tolerance * max(
            gradient.norm(), scale / 10
        ), name


def assert_predictions(run):
    logits, attention = run.folder / "logits.npy", run.folder / "attention.csv"
    run.call("predict", "--model", run.model, "--logits", logits, "--attention", attention)
    reference, expected = run.reference(weights_in(run.model)), defaultdict(list)

    def record(item, block, direction, target, sources, weights):
        def name(table, row):  # One that nothing refers to is known by its line.
            return f"line {row + 2}" if table == "orders" else run.tables[table][row]["id"]

        root = None if item is None else name(reference.labelled, item)
        for source, heads in zip(sources, weights.tolist(), strict=True):
            ends = name(direction.source, source), name(direction.target, target)
            for head, weight in enumerate(heads):
                expected[(root, direction.relation, *ends, block, head)].append(weight)

    assert_near(np.load(logits), reference.logits(range(12), record))
    found = defaultdict(list)
    with open(attention, newline="") as file:
        for row in csv.DictReader(file):
            edge = [row.get(column) for column in ("id", "relation", "source", "target")]
            found[(*edge, int(row["layer"]), int(row["head"]))].append(float(row["weight"]))
    # The whole database also has edges that lead to no labelled row.
    assert found.keys() == expected.keys() if run.fanout else found.keys() >= expected.keys()
    for edge, weights in expected.items():
        if run.fanout:  # Two paths may give the reference one node.
            assert all(np.abs(np.subtract(weights, each)).min() < 1e-5 for each in found[edge])
        assert all(np.abs(np.subtract(found[edge], each)).min() < 1e-5 for each in weights), edge


@pytest.fixture(params=[("cugat", "cpu"), ("cugat-emulated", "cuda")], ids=["cpu", "emulated"])
def back_end(request):
    return request.param


@pytest.mark.parametrize(
    ("dated", "fanout", "flags"),
    [
        (False, [], "--attention learned --depth 3 --heads 3 --width 15"),
        (False, [], "--attention gatv2 --depth 2 --heads 2 --width 70"),
        (False, [], "--attention dot --depth 2 --heads 3 --width 15"),
        (False, [30, 30], "--attention learned --heads 2 --width 8"),
        (True, [2, 3, 4], "--attention learned --heads 2 --width 10"),
        (True, [1, 4], "--attention gatv2 --heads 3 --width 15"),
        (True, [5, 3, 4], "--attention dot --heads 3 --width 15"),
    ],
)
def test_gradients_logits_and_attention(tmp_path, back_end, dated, fanout, flags):
    run = Run(tmp_path, *back_end, dated, fanout, flags)
    for epoch in 0, 2:
        reference, gradients, history = run.step(epoch)
        loss = loss_of(reference, TRAINED)
        loss.backward()
        assert_gradients(gradients, reference.w, 1e-5)
        assert history["train_loss"][epoch] == pytest.approx(loss.item(), rel=1e-5)
    assert history["val_loss"][1] == pytest.approx(loss_of(reference, [8, 9]).item(), rel=1e-5)
    assert_predictions(run)


def test_known_labels_as_inputs(tmp_path, back_end):
    flags = f"--label-inputs --blind-steps 0 --depth 2 --heads 3 --width 15 --seed {SEED}"
    run = Run(tmp_path, *back_end, False, [], flags)
    reference, gradients, _ = run.step(0)
    places = cugat.load_model(run.model).inputs(tmp_path / "tables")["seeds"]
    shown = kept(0, 3 * 255 + 2, 0.5, places.tolist(), [0])[:, 0]
    reference.shown = {row for row in TRAINED if shown[row]}
    hidden = sorted(set(TRAINED) - reference.shown)
    (loss_of(reference, hidden) * len(hidden) / (len(TRAINED) / 2)).backward()
    assert gradients["labels.weight"].norm() > 0
    assert_gradients(gradients, reference.w, 1e-5)
    run.call("predict", "--model", run.model, "--logits", tmp_path / "logits.npy")
    reference = run.reference(weights_in(run.model))
    reference.shown = set(TRAINED)
    assert_near(np.load(tmp_path / "logits.npy")[8:], reference.logits(range(8, 12)))


def test_the_gradients_of_a_regression_on_the_whole_database(tmp_path, back_end):
    run = Run(tmp_path, *back_end, False, [], "--task regression --depth 1 --heads 2 --width 8")
    reference, gradients, _ = run.step(0)
    targets = torch.tensor(TRAINED).double() % 3
    targets = (targets - targets.mean()) / targets.std(correction=0)
    functional.mse_loss(reference.logits(TRAINED)[:, 0], targets).backward()
    assert_gradients(gradients, reference.w, 1e-5)


@pytest.mark.parametrize("attention", ["learned", "gatv2", "dot"])
@pytest.mark.parametrize("fanout", [[], [2, 3, 4]], ids=["whole", "trees"])
def test_bf16_has_the_gradients_of_a_rounded_reference(tmp_path, back_end, fanout, attention):
    flags = f"--attention {attention} --depth 3 --heads 3 --width 15 --precision bf16"
    run = Run(tmp_path, *back_end, bool(fanout), fanout, flags)
    reference, gradients, _ = run.step(0, narrow=True, narrow_head=run.device == "cuda")
    loss_of(reference, TRAINED).backward()
    assert_gradients(gradients, reference.w, BF16_TOLERANCE)
    exact = run.reference({n: w.detach().requires_grad_() for n, w in reference.w.items()})
    loss_of(exact, TRAINED).backward()
    with pytest.raises(AssertionError):  # So the run was not in fp32.
        assert_gradients(gradients, exact.w, 1e-5)
