"""A training step of the ranker of links between users and items, in cugat and in PyG."""

import functools
import json
from pathlib import Path
from typing import Any

import generated
import numpy as np
import pandas as pd
import torch
from common import inputs, meters
from common.inputs import BenchError
from peers.link_model import Ranker
from peers.link_steps import Training
from safetensors import safe_open
from safetensors.torch import load_file

from jobs.cases import Contenders, Settings

COLUMNS = ["user", "item"]
# cugat's time includes an epoch's validation, so that is made tiny.
VALIDATION_LINKS = 16
# A command's first epoch is cold, and a GPU's is short.
EPOCHS = {"cpu": 2, "cuda": 30}
PEER_STEPS = {"cpu": 2, "cuda": 10}  # In a sample.
CHECKED_USERS, CHECKED_ITEMS = 16, 64
TOLERANCE = 1e-3


def _rows(name: str) -> pd.DataFrame:
    """The training rows, and a few for validation, whose ends have training rows."""
    if name == "gowalla-shape":
        rows = generated.ratings(*generated.GOWALLA)
    else:
        path = inputs.locate("../tasks/links/gowalla.csv.gz" if name == "gowalla" else name)
        rows = pd.read_csv(path, header=0, names=[*COLUMNS, "split"])
    train, validation = (rows[rows["split"] == part] for part in ("train", "val"))
    seen = validation["user"].isin(train["user"]) & validation["item"].isin(train["item"])
    return pd.concat([train, validation[seen][:VALIDATION_LINKS]])


class Problem:
    def __init__(self, name: str, settings: Settings) -> None:
        self.rows, self.settings = _rows(name), settings
        self.folder = settings.scratch / f"links-{Path(name).stem}"
        self.folder.mkdir(parents=True, exist_ok=True)
        self.source, self.model = self.folder / "links.csv", self.folder / "model.safetensors"
        self.rows.to_csv(self.source, index=False)
        self.recipe: dict[str, Any] = {}

    def train(self, *flags: object) -> dict[str, Any]:
        epochs = EPOCHS[self.settings.device]
        recipe = ("--task", "links", "--no-baselines", "--epochs", epochs, "--patience", epochs)
        command = ("train", self.source, *recipe, *flags, *self.settings.flags())
        result = inputs.run_json("cugat", *command, "--save", self.model)
        self.recipe = result["recipe"]
        run: dict[str, Any] = result["runs"][0]
        return run

    def ours(self) -> dict[str, Any]:
        epochs = [self.train()["seconds_per_epoch"] for _ in range(self.settings.repeats)]
        steps = round(1 / self.recipe["hidden_links"])
        return meters.summary([seconds / steps for seconds in epochs])

    def training(self, compiled: bool) -> Training:
        """The peer, on the model that cugat has trained, whose scores it must give."""
        if not self.recipe:
            self.train()
        if self.recipe["decoder"] != "both" or self.recipe["walk_steps"] < 3:
            raise BenchError("the peer's model has both vectors and walks")
        with safe_open(self.model, "pt") as opened:
            known = pd.Index(json.loads(opened.metadata()["cugat_model"])["node_ids"])
        train, device = self.rows[self.rows["split"] == "train"], self.settings.device
        ends, ids = zip(*(pd.factorize(train[column]) for column in COLUMNS), strict=True)
        names = [f"{side}:{id_}" for side, own in zip(COLUMNS, ids, strict=True) for id_ in own]
        numbers = torch.from_numpy(known.get_indexer(pd.Index(names)))
        model = Ranker(load_file(self.model), numbers, len(ids[0]), self.recipe["dropout"])
        links = torch.from_numpy(np.stack(ends)).to(device)
        training = Training(model.to(device), links, len(ids[1]), self.recipe, compiled)
        self._check(training, ids)
        return training

    @torch.no_grad()
    def _check(self, training: Training, ids: tuple[Any, ...]) -> None:
        users, items = (
            np.random.default_rng(0).permutation(len(own))[:count]
            for own, count in zip(ids, (CHECKED_USERS, CHECKED_ITEMS), strict=True)
        )
        pairs, answer = self.folder / "pairs.csv", self.folder / "scores.csv"
        grid = pd.MultiIndex.from_product([ids[0][users], ids[1][items]], names=COLUMNS)
        grid.to_frame().to_csv(pairs, index=False)
        files = ("--model", self.model, "--pairs", pairs, "--output", answer)
        inputs.run(
            "cugat", "predict", self.source, *files, "--no-all-edges", *self.settings.flags()
        )
        expected = torch.tensor(pd.read_csv(answer)["score"].to_numpy())

        model, links = training.model.eval(), training.links
        chosen = (torch.from_numpy(each).to(training.device) for each in (users, items))
        scores = model.scores(links, model(links.edge_index()), *chosen).T.flatten().cpu()
        if not (error := float((scores - expected).norm() / expected.norm())) <= TOLERANCE:
            raise BenchError(f"its scores are off by {error:.2g} of cugat's")

    def peer(self, compiled: bool) -> dict[str, Any]:
        training, device = self.training(compiled), self.settings.device
        meters.time_once(training.step, device, 2)
        samples = [
            meters.time_once(training.step, device, PEER_STEPS[device])
            for _ in range(self.settings.repeats)
        ]
        if not all(each.isfinite().all() for each in training.averages):
            raise BenchError("its parameters are no longer finite")
        return meters.summary(samples)


def step(name: str, settings: Settings) -> Contenders:
    problem = Problem(name, settings)
    return {"cugat": problem.ours} | {
        peer: functools.partial(problem.peer, compiled)
        for peer, compiled in settings.pyg_peers().items()
    }
