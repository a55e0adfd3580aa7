"""Runs the models that `cugat train` saves. docs/model.md defines them and their file."""

import contextlib
import copy
import json
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from cugat._files import write_atomically
from cugat._model import _checksum, _edge_inputs, _missing, _preprocessing, _sides
from cugat._model._link_graph import LinkGraph
from cugat._model._scorer import Scorer, Visible
from cugat._model._stages import Block, DynamicBlock, general_stages, paper_stages
from cugat._model._state_dicts import with_present_names
from cugat._ops._attention import Graph

if TYPE_CHECKING:
    import pandas as pd

    from cugat._fit._tables import GraphData

_FORMATS = ("1", "2", "3", "4")
_BAD_FILE_ERRORS = SafetensorError, AttributeError, IndexError, RuntimeError, TypeError, ValueError
# For a file without metadata, and for the keys that a file may leave out.
_DEFAULTS: dict[str, Any] = {
    "blocks": None,
    "attention": "learned",
    "task": "classes",
    "directed": False,
    "hops": 1,
    "self_loops": True,
    "degree": False,
    "normalization": "rows",
    "mean": [],
    "deviation": [],
    "quantiles": [],
    "missing_flags": [],
    "feature_offsets": [],
    "target_offsets": [],
    "class_names": [],
    "feature_names": [],
    "edges": {},
    "readout": {"level": "nodes"},
    "node_ids": [],
    "calibration": {"scale": 1.0, "shifts": [], "thresholds": [], "coverage": 0, "half_widths": []},
    "members": 1,
}
_EDGE_DEFAULTS: dict[str, Any] = {
    "directions": False,
    "repeats": False,
    "feature_names": [],
    "quantiles": [],
    "missing_flags": [],
}


def _with_defaults(description: dict[str, Any]) -> dict[str, Any]:
    return _DEFAULTS | description | {"edges": _EDGE_DEFAULTS | description.get("edges", {})}


class Model(nn.Module):
    """A saved model with its preprocessing. Get one from load_model. It applies no dropout.

    Attributes:
        class_names: One for each output, or empty if the file has none.
        feature_names: The columns that `x` must have, in order, or empty if the file has none.
        edge_feature_names: Those of `edge_attr`, or empty if the model takes none.
        level: What it predicts: "nodes", "graphs" or "links".
        node_ids: The nodes for which it has learned a vector of their own, or empty.
    """

    def __init__(self, description: dict[str, Any]) -> None:
        super().__init__()
        self._description = description = _with_defaults(description)
        self._file_metadata: dict[str, str] = {}
        self.class_names: list[str] = list(description["class_names"])
        self.feature_names: list[str] = list(description["feature_names"])
        self.edge_feature_names: list[str] = list(description["edges"]["feature_names"])
        self.level: str = description["readout"]["level"]
        self.node_ids: list[str] = list(description["node_ids"])
        self._add_stages()

    def _add_stages(self) -> None:
        description = self._description
        added_inputs = len(_preprocessing.ranked_features(description)) + description["degree"]
        added_inputs += len(description["missing_flags"]) + _edge_inputs.summary_count(description)
        if description["blocks"] is None:
            self._features = description["layers"][0]["inputs"] - added_inputs
            stages = paper_stages(description)
        else:
            self._features = description["blocks"]["features"]
            stages = general_stages(description, self._features + added_inputs)
        self._stages = list(stages)
        self.layers = nn.ModuleList()
        for name, stage in stages.items():
            group, _, index = name.partition(".")
            if index and not hasattr(self, group):
                self.add_module(group, nn.ModuleList())
            self.set_submodule(name, stage)
        if "scorer" in stages:  # A second name, under which its tensors must not be saved again.
            self.__dict__["decoder"] = stages["scorer"]
            self._node_sides: Tensor | None = None

    def _keep_metadata(self, metadata: dict[str, str]) -> None:
        self._file_metadata = metadata

    def named_modules(self, *args: Any, **kwargs: Any) -> Any:
        """PyG's explainers start here. Importing PyG is left to them, as it takes seconds."""
        if "torch_geometric.explain" in sys.modules and "_probes" not in self._modules:
            from cugat._model._explaining import Probes

            blocks = self._description["blocks"]
            self._probes = Probes(len(self.layers) if blocks is None else blocks["depth"])
        return super().named_modules(*args, **kwargs)

    def __getstate__(self) -> dict[str, Any]:
        """A pickled model does not need PyG."""
        state: dict[str, Any] = super().__getstate__()  # type: ignore[no-untyped-call]
        return state | {"_modules": {n: m for n, m in self._modules.items() if n != "_probes"}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A model that an earlier release pickled lacks the later keys, as its file does."""
        super().__setstate__(state)  # type: ignore[no-untyped-call]
        self._description = _with_defaults(self._description)

    def graph(self, edge_index: Tensor, num_nodes: int, batch: Tensor | None = None) -> Graph:
        """The edges that the model attends over: reversed, merged, looped and expanded as saved.

        `batch` numbers each node's graph, for a model that pools graphs or attends over all of one.
        """
        return _preprocessing.model_graph(self._description, edge_index, num_nodes, batch)

    def forward(
        self,
        x: Tensor,
        edge_index: Tensor | Graph,
        edge_attr: Tensor | None = None,
        *,
        labels: Tensor | None = None,
        batch: Tensor | None = None,
        nodes: Tensor | None = None,
        pairs: Tensor | None = None,
        batch_size: int | None = None,
        edge_time: Tensor | None = None,
    ) -> Tensor:
        """Logits, [nodes or graphs, outputs], from raw features and raw edges or `self.graph(...)`.

        A model of links gives the scores of `pairs`, or with none the nodes' vectors, which
        `self.decoder(vectors, pairs)` scores.

        Args:
            x: [nodes, features]. NaN is a missing value.
            edge_index: The edges that carry messages and walks. In a two-sided graph they run from
                the sources to the targets.
            edge_attr: A row for each raw edge. NaN is a missing value.
            labels: For a model trained with label inputs: each node's class, or -1 if it is not
                known; for other tasks [nodes, outputs], with NaN.
            batch: The number of each node's graph. Without it, all nodes are one graph.
            nodes: Each row's place in `node_ids`, or -1. Without it, the rows are those nodes.
            pairs: [2, pairs], as rows of `x`.
            batch_size: The number of graphs, which `batch` cannot show if the last has no nodes.
            edge_time: A number for each raw edge, for a model of links that was trained with times.
        """
        if x.dim() != 2 or x.size(1) != self._features:
            raise ValueError(f"x must have shape [nodes, {self._features}], not {list(x.shape)}")
        if labels is not None and "labels" not in self._stages:
            raise ValueError("this model was trained without label inputs, so it takes none")
        if pairs is not None and self.level != "links":
            raise ValueError(f"this model predicts {self.level}, so it takes no pairs")
        scorer: Any = self._modules.get("scorer")
        if edge_time is not None and not (isinstance(scorer, Scorer) and scorer.timed):
            raise ValueError("this model reads no times of edges, so it takes no edge_time")
        _missing.shield_masks(x, edge_attr, labels)
        description, graph = self._description, edge_index
        if not isinstance(graph, Graph):
            graph = self.graph(graph, len(x), batch)
        # What these stages take where the others take the graph.
        instead = {
            "encoder": _preprocessing.vector_places(description, nodes, x),
            "labels": None
            if labels is None
            else _preprocessing.label_inputs(description, labels, len(x)),
            "pool": getattr(graph, "batch", None) if batch is None else batch,
            "decoder": pairs,
        }
        if probes := self._modules.get("_probes"):
            probes.watch(graph, edge_index, description["hops"])  # type: ignore[operator]
        x = self._inputs(x.to_dense(), graph)
        x, edge_inputs = _edge_inputs.with_edges(description, x, graph, edge_attr)
        for name in self._stages:
            stage = self.get_submodule(name)
            if isinstance(stage, Block | DynamicBlock):
                x = stage(x, graph, edge_inputs=edge_inputs)
            elif name == "pool":
                x = stage(x, instead[name], batch_size)
            elif name == "scorer":
                scorer.remember(x, self._visible(graph, instead["encoder"], edge_time))
                x = x if pairs is None else scorer(x, pairs)
            elif name != "decoder" or pairs is not None:
                x = stage(x, instead.get(name, graph))
        return self._finished(x)

    @property
    def calibration(self) -> dict[str, Any]:
        """The `scale` and `shifts` that the logits include, the `thresholds` of a model with
        balanced classes, and the `coverage` and `half_widths` of a regression's intervals."""
        return copy.deepcopy(dict(self._description["calibration"]))

    def _finished(self, x: Tensor) -> Tensor:
        """From the network's outputs to calibrated logits, or to the targets' own values."""
        calibration = self._description["calibration"]
        if calibration["scale"] != 1:
            x = x * calibration["scale"]
        if calibration["shifts"]:
            x = x + x.new_tensor(calibration["shifts"])
        if offsets := self._description["target_offsets"]:
            return x.double() + x.new_tensor(offsets, dtype=torch.float64)
        return x

    def _visible(self, graph: Graph, places: Tensor | None, edge_time: Tensor | None) -> Visible:
        prepared = graph.links if isinstance(graph, _preprocessing.ModelGraph) else None
        links, sides = prepared or LinkGraph(graph.edge_index, graph.num_targets), None
        if edge_time is not None:
            edge_time = _preprocessing.edge_times(edge_time, links.edges.size(1))
            edge_time = edge_time.to(links.edges.device)
        if places is not None and self._node_sides is not None:
            sides = self._node_sides.to(places.device)[places].masked_fill(places < 0, 0)
        return Visible(links, edge_time, sides)

    def _inputs(self, x: Tensor, graph: Graph) -> Tensor:
        dtype = next(self.parameters()).dtype
        x = _preprocessing.scale_features(self._description, x).to(dtype)
        if not self._description["degree"]:
            return x
        if isinstance(graph, _preprocessing.ModelGraph):
            degrees = graph.degrees
        else:
            degrees = _preprocessing.degrees_of(graph.edge_index, len(x))
        return torch.cat([x, degrees.double().log1p().to(dtype).unsqueeze(1)], dim=1)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the present weights, for `load_model` and the command line.

        A failure leaves an old file whole.
        """
        write_atomically(path, self._file_contents())

    def _file_contents(self) -> bytes:
        tensors = {n: t.to("cpu", torch.float32).contiguous() for n, t in self.state_dict().items()}
        metadata = dict(self._file_metadata)
        if "cugat_format" in metadata:
            metadata[_checksum.KEY] = _checksum.checksum(metadata, tensors)
        contents: bytes = save(tensors, metadata or None)
        return contents

    def predict(
        self,
        nodes: Any,
        edges: Any = None,
        graphs: Any = None,
        *,
        verbose: bool = True,
        **options: Any,
    ) -> "pd.DataFrame":
        """Predictions by id from raw tables, or any other data that `cugat.fit` takes.

        This is `cugat predict` with the model's present weights, on its kind of device. The
        options are that command's, and links need `pairs` or `top`: see `FitResult.predict`.
        `verbose` prints its notes.
        """
        # It needs pandas, which the rest of the model does not.
        from cugat._fit import _predictions

        with self._prepared(nodes, edges, graphs, options) as (file, data):
            return _predictions.predictions(file, data, data.classes, verbose)

    @contextlib.contextmanager
    def _prepared(
        self, nodes: Any, edges: Any, graphs: Any, options: dict[str, Any]
    ) -> "Iterator[tuple[Path, GraphData]]":
        """A file of the present weights, and the data as the library takes it."""
        from cugat._fit import _predictions, _sources

        options = {"device": next(self.parameters()).device.type} | options
        with tempfile.TemporaryDirectory(prefix="cugat-", ignore_cleanup_errors=True) as folder:
            file = Path(folder, "model.safetensors")
            file.write_bytes(self._file_contents())
            given = _sources.Given(nodes, edges, graphs)
            yield file, _sources.prepare(given, options, _predictions.encoding_of(file))


def _describe(metadata: dict[str, str], tensors: dict[str, Tensor]) -> dict[str, Any]:
    if "cugat_format" in metadata:
        if (version := metadata["cugat_format"]) not in _FORMATS:
            raise ValueError(f"it has format {version!r}, and this cugat reads formats 1 to 4")
        return dict(json.loads(metadata["cugat_model"]))
    layers: list[dict[str, Any]] = []
    while not layers or f"layers.{len(layers)}.lin.weight" in tensors:
        prefix = f"layers.{len(layers)}."
        _, inputs = tensors[prefix + "lin.weight"].shape
        _, heads, width = tensors[prefix + "att_src"].shape
        residual = "projected" if prefix + "res.weight" in tensors else "none"
        layers.append({"inputs": inputs, "heads": heads, "width": width, "residual": residual})
    return {"layers": layers}


def _parameters(model: Model, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    """Walks the model's tensors, and completes the file's table where PyG leaves something out."""
    table = {n: t.float() for n, t in tensors.items() if not n.startswith("checkpoint.")}
    last = f"layers.{len(model._description['layers']) - 1}."
    for name, wanted in model.named_parameters():
        if name not in table:
            if name.endswith("bias"):
                table[name] = torch.zeros(wanted.shape)
        elif name in (last + "bias", last + "res.weight"):
            # Where PyG averages the heads, they share one bias and one residual.
            sizes = model._description["layers"][-1]
            if table[name].shape[:1] == (sizes["width"],):
                table[name] = torch.cat([table[name]] * sizes["heads"])
    return table


def load_model(path: str | os.PathLike[str]) -> Model:
    """Reads any file that `cugat predict --model` takes. The model is on the CPU.

    Raises:
        ValueError: The file is damaged, or holds another kind of model.
    """
    from cugat._model._ensemble import model_class  # Its classes derive from Model.

    try:
        with safe_open(os.fspath(path), framework="pt") as file:
            metadata = file.metadata() or {}
            # In the file they are unaligned, and a product's rounding depends on that.
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        if "cugat_format" not in metadata:
            tensors = with_present_names(tensors)
        description = _describe(metadata, tensors)
        if (description.get("blocks") or {}).get("depth", 0) > len(tensors):
            raise ValueError("it describes more blocks than it has tensors")
        if not 1 <= description.get("members", 1) <= len(tensors):
            raise ValueError("it describes more members than it has tensors")
        with torch.device("meta"):  # Allocates nothing for sizes that the tensors may not bear out.
            model = model_class(description)(description)
        model.load_state_dict(_parameters(model, tensors), assign=True)
        if "scorer" in model._stages:
            model._node_sides = _sides.sides_in_file(metadata, model.node_ids)
        if metadata.get(_checksum.KEY) not in (None, _checksum.checksum(metadata, tensors)):
            raise ValueError(
                "the file is damaged: its contents do not match its checksum; "
                f"if you changed them on purpose, delete the metadata key {_checksum.KEY}"
            )
    except KeyError as error:
        raise ValueError(f"{path} is not a cugat model: it has no {error}") from error
    except _BAD_FILE_ERRORS as error:
        raise ValueError(f"{path} is not a cugat model: {error}") from error
    model._keep_metadata({key: text for key, text in metadata.items() if key != "cugat_checkpoint"})
    return model.eval()
