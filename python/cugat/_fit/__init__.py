"""`cugat train` for data in memory."""

import contextlib
import dataclasses
import html
import math
import os
import shutil
import statistics
import tempfile
import warnings
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from cugat._files import absolute, write_atomically
from cugat._fit import _command, _predictions, _reasons
from cugat._fit._display import Display
from cugat._fit._options import File, Name, Names, Sizes, spell
from cugat._fit._sources import Given, prepare
from cugat._fit._tables import GraphData
from cugat._model import Model, load_model
from cugat._model._schema import schema_in

_MODEL = "model.safetensors"
_REPORT = "report.html"
# The options that hold for new data too. The model remembers those that say how to read it.
_EXECUTION = ("device", "threads", "projection", "kernels", "tf32")
_OWN = ("nodes", "edges", "graphs", "label", "verbose", "opposites")  # Not for the library.
_METRIC_PREFIXES = ("train_", "val_", "test_")


class _Folder:
    """Holds a result's files for as long as anything refers to it."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="cugat-"))
        self.remove = weakref.finalize(self, _remove, self.path, os.getpid())

    def __reduce__(self) -> str:
        raise TypeError("a FitResult cannot be pickled: keep its model with save(), and its json")


def _remove(folder: Path, owner: int) -> None:
    if os.getpid() == owner:  # A forked child must leave its parent's files.
        shutil.rmtree(folder, ignore_errors=True)


def _mean(values: list[Any]) -> Any:
    """The mean of numbers, or of each figure in dicts or lists, over those that have it."""
    present = [value for value in values if value is not None]
    if len(present) <= 1:
        return present[0] if present else None
    if isinstance(present[0], dict):
        names = dict.fromkeys(name for value in present for name in value)
        return {name: _mean([value.get(name) for value in present]) for name in names}
    if isinstance(present[0], list):
        return [_mean(list(each)) for each in zip(*present, strict=True)]
    return statistics.fmean(present)


class FitResult:
    """A trained model with its figures. Get one from `fit`. A notebook shows it as its report.

    Attributes:
        json: What `cugat train --json` prints. Each key is an attribute too: `recipe`,
            `baselines`, `notes`, `runs`, `interrupted` and the others of docs/cli.md.
        metrics: The validation and test figures of the kept run, such as `test_metric`. After
            several folds or splits, each is the mean of all their runs.
        report: The report as a page of HTML, or None if there is none.
    """

    def __init__(self, reply: _command.Reply, data: GraphData, folder: _Folder) -> None:
        self.json: dict[str, Any] = reply.json
        self.json["notes"] = data.notes + self.json["notes"]
        runs = self.json["runs"]
        if len({run["split_index"] for run in runs}) == 1:
            runs = [runs[self.json["best_run"]]]
        self.metrics: dict[str, Any] = _mean(
            [{n: v for n, v in run.items() if n.startswith(_METRIC_PREFIXES)} for run in runs]
        )
        page = folder.path / _REPORT
        self.report: str | None = page.read_text("utf-8", "replace") if page.exists() else None
        self._data = data
        self._folder = folder

    def __getattr__(self, name: str) -> Any:
        try:
            return self.__dict__["json"][name]
        except KeyError:
            raise AttributeError(f"'FitResult' object has no attribute {name!r}") from None

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.json]

    def __repr__(self) -> str:
        figures = [f"{n}={v:.4g}" for n, v in self.metrics.items() if isinstance(v, int | float)]
        return f"FitResult(metric={self.json['metric']!r}, {', '.join(figures)})"

    def _repr_html_(self) -> str | None:
        if self.report is None:
            return None
        # A frame keeps the page's styles from the notebook's, and an empty sandbox allows nothing.
        return (
            f'<div><iframe sandbox="" title="cugat report" srcdoc="{html.escape(self.report)}" '
            'style="width:100%;height:720px;border:0;resize:vertical"></iframe></div>'
        )

    @property
    def model(self) -> Model:
        """A new copy of the kept model, as `load_model` gives it."""
        return load_model(self._folder.path / _MODEL)

    @property
    def schema(self) -> dict[str, Any] | None:
        """The keys and times of related tables, as `fit` takes them; or None for other data."""
        return schema_in(_predictions.encoding_of(self._folder.path / _MODEL))

    @property
    def importances(self) -> pd.DataFrame:
        """What the validation loses without each input: its `kind`, `drop` and `loss`, by name.

        `attrs["metric"]` names the figure that drops. It has no rows if nothing was measured.
        """
        return _reasons.importances(self.json)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model as `cugat train --save` does. A failure leaves an old file whole."""
        write_atomically(path, (self._folder.path / _MODEL).read_bytes())

    def predict(
        self, nodes: Any = None, edges: Any = None, graphs: Any = None, **options: Any
    ) -> pd.DataFrame:
        """A row for each node or graph, by id, with the columns of `cugat predict --output`.

        With no data, that of the training is used. Other data takes any form that `fit` does, and
        the options are those of `cugat predict`. A model of links needs one of two:

        - `pairs`: a DataFrame or a file of sources and targets, a list of pairs of ids, or a tensor
          or array, [2, pairs] or [pairs, 2]. Gives `source`, `target` and `score`.
        - `top=K`: gives each `node` its K best new neighbours, with their `rank` and `score`. In a
          two-sided graph only the sources get a list. `top_for` names the nodes that do: a list of
          ids, a Series, a DataFrame or a file. Where the sides share ids, a plain id is first a
          source's, and `("target", id)` is a target's.

        Every edge is used. `all_edges=False` holds out the validation and test edges: the frame's
        `attrs["metrics"]` then has their figures, and the column `held_out` marks a list's hits.
        """
        model, data, verbose = self._request(Given(nodes, edges, graphs), options)
        return _predictions.predictions(model, data, self._data.classes, verbose)

    def attention(
        self, nodes: Any = None, edges: Any = None, graphs: Any = None, **options: Any
    ) -> pd.DataFrame:
        """`source`, `target`, `layer`, `head` and `weight` for each edge. See `predict`.

        Related tables add `relation`, `source_table` and `target_table`, and trees their `id`.
        """
        return _predictions.attention(*self._request(Given(nodes, edges, graphs), options))

    def embeddings(
        self, nodes: Any = None, edges: Any = None, graphs: Any = None, **options: Any
    ) -> pd.DataFrame:
        """A vector for each node, or for each graph if those are predicted. See `predict`."""
        return _predictions.embeddings(*self._request(Given(nodes, edges, graphs), options))

    def pooling_weights(
        self, nodes: Any = None, edges: Any = None, graphs: Any = None, **options: Any
    ) -> pd.DataFrame:
        """`graph`, `node` and `weight`, after `pooling="attention"`. See `predict`."""
        return _predictions.pooling_weights(*self._request(Given(nodes, edges, graphs), options))

    def explain(
        self, id: Any, nodes: Any = None, edges: Any = None, graphs: Any = None, **options: Any
    ) -> pd.DataFrame:
        """The inputs that moved the prediction for one id of `predict`'s index, the largest first.

        Each has the `output` that it moved, its `kind`, `name`, `value` and `hops`, and its signed
        `effect`. `attrs["predicted"]` has each output's probability or number. See `predict`.
        """
        return _reasons.explanation(id, *self._request(Given(nodes, edges, graphs), options))

    def _request(self, given: Given, options: dict[str, Any]) -> tuple[Path, GraphData, bool]:
        verbose, model = options.pop("verbose", True), self._folder.path / _MODEL
        trained = self._data.options
        options = {name: trained[name] for name in _EXECUTION if name in trained} | options
        encoding = _predictions.encoding_of(model)
        if all(table is None for table in given):  # Its notes were shown by `fit`.
            data = dataclasses.replace(self._data, options=options, encoding=encoding)
            return model, data, False
        return model, prepare(given, options, encoding), verbose


def fit(
    nodes: Any = None,
    edges: Any = None,
    graphs: Any = None,
    *,
    label: Any = None,
    verbose: bool = True,
    # scripts/options.py writes these from the table of options.
    schema: File | Mapping[str, Any] | None = None,
    link_table: Name | tuple[str, str, str] | None = None,
    id_column: Name | None = None,
    label_column: Names | None = None,
    split_column: Name | None = None,
    graph_column: Name | None = None,
    smiles_column: Name | None = None,
    source_column: Name | None = None,
    target_column: Name | None = None,
    time_column: Name | None = None,
    ignore_column: Names | None = None,
    column: Mapping[Any, Literal["number", "category", "date", "ignore", "text", "list", "vector"]]
    | None = None,
    edge_features: bool | None = None,
    missing: Names | None = None,
    decimal: Literal["point", "comma"] | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
    unknown_nodes: Literal["drop", "add"] | None = None,
    task: Literal["classes", "multilabel", "regression", "links"] | None = None,
    level: Literal["nodes", "graphs"] | None = None,
    two_sided: bool | None = None,
    folds: int | None = None,
    split_index: int | Literal["all"] | None = None,
    split_by: Literal["scaffold", "molecule"] | None = None,
    split_seed: int | None = None,
    directed: bool | None = None,
    hops: int | Literal["all"] | None = None,
    normalize: Literal["rows", "standard", "none", "ranks"] | None = None,
    attention: Literal["learned", "const", "gcn", "gatv2", "dot"] | None = None,
    hidden: Sizes | None = None,
    depth: int | None = None,
    heads: Sizes | None = None,
    width: int | None = None,
    residual: bool | None = None,
    label_inputs: bool | None = None,
    node_vectors: bool | None = None,
    bidirectional: bool | None = None,
    edge_repeats: bool | None = None,
    pooling: Literal["mean-and-sum", "mean", "sum", "attention"] | None = None,
    decoder: Literal["dot", "walks", "both"] | None = None,
    walk_steps: int | None = None,
    fanout: Sizes | None = None,
    batch_size: int | None = None,
    batch_graphs: int | None = None,
    hidden_links: float | None = None,
    epochs: int | None = None,
    patience: int | None = None,
    warm_up: int | None = None,
    select: Literal["both", "loss", "metric", "roc-auc", "lists"] | None = None,
    lr: float | None = None,
    l2: float | None = None,
    weight_decay: float | None = None,
    average_weights: bool | None = None,
    class_weights: Literal["none", "balanced"] | None = None,
    dropout: float | None = None,
    input_dropout: float | None = None,
    attention_dropout: float | None = None,
    blind_steps: float | None = None,
    feature_dropout: float | None = None,
    mask_per_head: bool | None = None,
    calibrate: bool | None = None,
    coverage: float | None = None,
    preset: Literal["general", "cora", "citeseer", "pubmed", "ppi", "gcn"] | None = None,
    seed: int | None = None,
    runs: int | None = None,
    ensemble: int | None = None,
    refit: bool | None = None,
    tune: bool | None = None,
    baselines: bool | None = None,
    importances: bool | None = None,
    init: File | None = None,
    resume: File | None = None,
    save: File | None = None,
    checkpoint: File | None = None,
    device: Literal["auto", "cuda", "cpu"] | None = None,
    threads: int | None = None,
    projection: Literal["auto", "cublas", "sparse"] | None = None,
    kernels: Literal["fused", "staged"] | None = None,
    tf32: bool | None = None,
    variants: str | None = None,
    precision: Literal["fp32", "bf16"] | None = None,
    half_features: bool | None = None,
    eager: bool | None = None,
    all_rows: bool | None = None,
    poll_interval: int | None = None,
    report: File | bool | None = None,
    report_node: Name | None = None,
    report_graph: Name | None = None,
    **opposites: bool,
) -> FitResult:
    """Trains and tests a model in this process, as `cugat train` does.

    Ctrl-C ends the training, and the result then holds the best model so far.

    Args:
        nodes: A DataFrame or a file with a row for each node. Or all of the data: a NetworkX
            graph or PyG's `Data`; a list, a dict or a PyG data set of those; any name or path that
            the command line takes; or with `task="links"`, just the edges. Or related tables: a
            dict of DataFrames, a folder of Parquet files, or PyG's `HeteroData`. Or molecules:
            a DataFrame or a file with a column of SMILES.
        edges: A DataFrame or a file with a source and a target for each edge.
        graphs: A DataFrame or a file with a row for each graph, and its label.
        label: The column or columns to predict (`label`), or the attribute of a `Data` (`y`).
        verbose: Whether to show the progress and the summary.
        **opposites: Switches under their other flag's name, such as `undirected=True`.

    The other keywords are the options of `cugat train`, as in `task="links"`, `fanout=[10, 5]` or
    `column={"zip": "category"}`. `report=False` skips the report. `schema` may also be YAML text
    or a dict.

    Raises:
        TypeError, ValueError: An argument or an option is wrong.
        RuntimeError: The trainer refused the data, or failed.
        ImportError: The package was built without its trainer, or molecules lack RDKit.
    """
    options = {n: v for n, v in locals().items() if v is not None and n not in _OWN} | opposites
    if label is not None:
        if label_column is not None:
            raise TypeError("give label or label_column, not both")
        options["label_column"] = label
    folder = _Folder()
    try:
        return _train(Given(nodes, edges, graphs), options, verbose, folder)
    except BaseException:
        folder.remove()  # A notebook keeps the traceback, and with it the folder.
        raise


def _stamp(file: Path) -> tuple[int, int] | None:
    """Changes when the file is replaced."""
    return (file.stat().st_ino, file.stat().st_mtime_ns) if file.is_file() else None


def _train(given: Given, options: dict[str, Any], verbose: bool, folder: _Folder) -> FitResult:
    # The trainer writes where the caller asks, and the result keeps copies of its own.
    own = {"save": folder.path / _MODEL, "report": folder.path / _REPORT}
    files = {}
    for name, own_file in own.items():
        asked = options.pop(name, None)
        if asked is not False or name == "save":
            files[name] = own_file if isinstance(asked, bool | None) else absolute(asked)
    before = {name: _stamp(file) for name, file in files.items()}
    spell("train", options)  # A mistyped option should not wait for the tables to be made.

    data = prepare(given, options, None)
    spelled = spell("train", data.options | files) + data.own_options
    counts = [options.get("runs"), options.get("ensemble")]
    display = Display(folder.path, verbose, math.prod(n for n in counts if isinstance(n, int)))
    with contextlib.closing(display):
        for note in data.notes:
            display(_command.Event("remark", "note", note))
        reply = _command.run(data.source, spelled, data.tables, display, data.related, data.schema)

    if failure := reply.failure(display.reword):
        files = {name: file for name, file in files.items() if _stamp(file) != before[name]}
        if "save" not in files or not reply.text("json"):
            raise failure
        warnings.warn(f"the model is trained, but then: {failure}", stacklevel=3)
    for name, file in files.items():
        if file != own[name]:
            shutil.copyfile(file, own[name])
    return FitResult(reply, data, folder)
