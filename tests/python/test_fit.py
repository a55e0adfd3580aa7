"""cugat.fit is `cugat train` in the process: its options, its result, its errors and Ctrl-C."""

import gc
import html
import inspect
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading

import numpy as np
import pytest
from frames import NODES, fit, history, make_frames, pd, write_frames

import cugat
from cugat._fit import _command
from cugat._fit._options import keywords, spell


@pytest.fixture
def frames():
    return make_frames()


@pytest.mark.parametrize("options", [{}, {"preset": "cora", "directed": True, "hidden": [4, 4]}])
def test_it_gives_the_commands_results(cli, frames, tmp_path, options):
    folder, model = write_frames(*frames, tmp_path), tmp_path / "model.safetensors"
    flags = ["--preset", "cora", "--directed", "--hidden", "4,4"] if options else []
    train = [cli, "train", folder, "--device", "cpu", "--epochs", "5", "--save", model, "--json"]
    theirs = json.loads(subprocess.check_output([*train, *flags]))
    outputs = ["--output", tmp_path / "output.csv", "--attention", tmp_path / "attention.csv"]
    predict = [cli, "predict", folder, "--device", "cpu", "--model", model]
    subprocess.run([*predict, *outputs], check=True)

    ours = fit(*frames, **options)
    assert history(ours) == theirs["runs"][0]["history"]
    assert (ours.json.keys(), ours.recipe) == (theirs.keys(), theirs["recipe"])
    assert ours.metrics["test_metric"] == theirs["test_metric_mean"]
    assert ours.metrics["val_metric"] == theirs["runs"][0]["val_metric"]
    close = {"check_dtype": False, "rtol": 1e-6, "atol": 0}
    expected = pd.read_csv(tmp_path / "output.csv", index_col="id")
    assert expected.notna().all(axis=None)
    pd.testing.assert_frame_equal(ours.predict(), expected, **close)
    pd.testing.assert_frame_equal(cugat.load_model(model).predict(*frames), expected, **close)
    expected = pd.read_csv(tmp_path / "attention.csv")
    assert expected.notna().all(axis=None)
    pd.testing.assert_frame_equal(ours.attention(), expected, **close)


def test_it_learns(trainer_device, frames):
    result = fit(*frames, device=trainer_device, epochs=25, baselines=False)
    assert result.device == trainer_device
    assert (result.predict()["class"].to_numpy() == frames[0]["label"].to_numpy()).mean() > 0.8
    sums = result.attention().groupby(["target", "layer", "head"])["weight"].sum()
    np.testing.assert_allclose(sums, 1, atol=1e-5)


def test_what_it_prints(frames, capfd):
    fit(*frames)
    assert capfd.readouterr() == ("", "")
    fit(*frames, verbose=True)
    shown, bar = capfd.readouterr()
    assert re.search(r"^data +nodes: 60 nodes", shown, re.MULTILINE)
    assert re.search(r"^test +accuracy", shown, re.MULTILINE)
    assert "cugat-" not in shown and "{" not in shown
    assert re.search(r"epoch \d+ \(best", bar)


@pytest.mark.parametrize(
    ("options", "spelled"),
    [
        ({"lr": 1e-5, "epochs": np.int64(3), "seed": None}, ["lr=1e-05", "epochs=3"]),
        ({"hidden": (8, 8), "hops": "all"}, ["hidden=8,8", "hops=all"]),
        ({"hidden": [], "missing": []}, ["hidden=none", "missing="]),
        ({"directed": True, "tf32": np.False_}, ["directed=true", "tf32=false"]),
        ({"undirected": True, "ignore_column": []}, ["undirected=true"]),
        ({"ignore_column": ["a", "b c"]}, ["ignore_column=a,b c"]),
        ({"fanout": [3, "all"]}, ["fanout=3,all"]),
        ({"column": {"zip": "category"}}, ["column=zip=category"]),
    ],
)
def test_keywords_become_options(options, spelled):
    assert ["=".join(option) for option in spell("train", options)] == spelled


def test_switches_turn_off_under_either_name(frames):
    for options in {"baselines": False}, {"no_baselines": True}:
        result = fit(*frames, **options, tune=False, bidirectional=False)
        assert "baselines" not in result.json and "tuning" not in result.json


def test_an_editor_sees_every_option_in_the_signature():
    named = inspect.signature(cugat.fit).parameters
    assert {n for n in keywords("train") if n not in named and not n.startswith("no_")} == {
        "undirected"
    }
    assert "general" in str(named["preset"].annotation)


def test_every_flag_is_a_keyword(cli):
    manual = subprocess.check_output([cli, "train", "--help"], text=True)
    flags = set(re.findall(r"^  (?:-h,)?--([\w-]+)", manual, re.MULTILINE))
    named = {name.replace("_", "-") for name in keywords("train")}
    assert flags - named == {"help", "json", "nodes", "edges", "graphs"}
    assert keywords("train")["epochs"] and not keywords("train")["eager"]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"epoch": 3}, TypeError, "unexpected option 'epoch'; did you mean 'epochs'"),
        ({"json": True}, TypeError, "unexpected option 'json'"),
        ({"epochs": True}, TypeError, "epochs needs a value"),
        ({"directed": "yes"}, TypeError, "directed needs True or False"),
        ({"column": "size"}, TypeError, "column must be a dict"),
        ({"dropout": 2}, ValueError, "--dropout needs a number from 0 to below 1"),
        ({"label": "a\0b"}, ValueError, "null character"),
        ({"label": "price"}, RuntimeError, "^nodes: no column is named 'price'"),
        ({"save": "/no/such/folder/model"}, RuntimeError, "cannot write /no/such/folder/model"),
    ],
)
def test_bad_options(frames, options, error, message):
    with pytest.raises(error, match=message):
        fit(*frames, **options)


def test_saving(frames, tmp_path):
    result = fit(*frames, save=tmp_path / "first", report=tmp_path / "report.html")
    (tmp_path / "second").write_text("an earlier file")
    result.save(tmp_path / "second")
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()
    assert (tmp_path / "report.html").read_text() == result.report
    with pytest.raises(FileNotFoundError):
        result.save(tmp_path / "absent/third")
    assert sorted(os.listdir(tmp_path)) == ["first", "report.html", "second"]
    (tmp_path / "first").unlink()
    pd.testing.assert_frame_equal(result.predict(), result.model.predict(*frames))


def test_an_output_that_fails_late_does_not_cost_the_model(frames):
    with pytest.warns(UserWarning, match="the model is trained, but then: cannot write /dev/full"):
        result = fit(*frames, report="/dev/full")
    assert result.report is None and len(result.predict()) == NODES
    with pytest.raises(RuntimeError, match="cannot write /dev/full"):
        fit(*frames, save="/dev/full")


def test_a_result_keeps_its_own_data_and_leaves_no_files(frames, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    nodes, edges = frames
    result = fit(nodes, edges)
    pd.testing.assert_frame_equal(nodes, make_frames()[0])
    before = result.predict()
    nodes["size"] = 0.0
    pd.testing.assert_frame_equal(result.predict(), before)
    assert not result.predict(nodes, edges).equals(before)
    with pytest.raises(RuntimeError) as kept:
        fit(nodes, edges, label="price")
    del result
    gc.collect()
    assert kept.value and os.listdir(tmp_path) == []


def test_the_report_is_shown_in_a_sandbox(frames):
    nodes, edges = frames
    nodes["label"] = nodes["label"].replace("big", '"><script>')
    result = fit(nodes, edges, report_node="n7")
    shown = result._repr_html_()
    frame = re.fullmatch(
        r'<div><iframe sandbox="" [^<>]*srcdoc="([^"<>]*)"[^<>]*></iframe></div>', shown
    )
    assert html.unescape(frame[1]) == result.report
    assert "<style>" in result.report and "n7" in result.report and "<script" not in result.report
    plain = fit(nodes, edges, report=False)
    assert plain._repr_html_() is None and "test_metric=" in repr(plain)


INTERRUPTED = """
import sys, cugat
result = cugat.fit(sys.argv[1], device="cpu", epochs=10**6, patience=10**6, runs=int(sys.argv[2]))
print("FOUND", result.interrupted, len(result.predict()), result.runs[0]["best_epoch"] > 0)
"""


@pytest.mark.parametrize("runs", [1, 3])
def test_ctrl_c_keeps_the_best_model(frames, tmp_path, runs):
    command = [sys.executable, "-c", INTERRUPTED, write_frames(*frames, tmp_path), str(runs)]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            bar = b""
            while b"(best " not in bar:
                bar += (more := process.stderr.read1())
                assert more, bar
            process.send_signal(signal.SIGINT)
            output, _ = process.communicate(timeout=120)
        finally:
            process.kill()
    assert process.returncode == 0
    assert output.decode().splitlines()[-1] == f"FOUND True {NODES} True"


def test_ctrl_c_before_training_is_raised_and_writes_nothing(frames, tmp_path, monkeypatch):
    folder, model = write_frames(*frames, tmp_path), tmp_path / "model"
    gate, start = threading.Event(), threading.Thread.start

    def start_and_interrupt(thread):
        work = thread.run
        thread.run = lambda: gate.wait() and work()
        start(thread)
        started.append(thread)
        raise KeyboardInterrupt

    started = []
    monkeypatch.setattr(threading.Thread, "start", start_and_interrupt)
    with pytest.raises(KeyboardInterrupt):
        _command.run(str(folder), [("device", "cpu"), ("save", str(model))])
    gate.set()
    started[0].join()
    assert not model.exists()


def test_a_second_ctrl_c_is_raised_and_an_echo_is_not(frames, tmp_path, monkeypatch):
    def interrupt(event):
        if event.topic or event.epoch > 0:
            raise KeyboardInterrupt

    options = spell("train", {"device": "cpu", "tune": True, "epochs": 10**6, "patience": 10**6})
    train = str(write_frames(*frames, tmp_path)), options
    monkeypatch.setattr(_command, "_ECHO_SECONDS", 1e6)
    assert _command.run(*train, show=interrupt).json["interrupted"]
    monkeypatch.setattr(_command, "_ECHO_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        _command.run(*train, show=interrupt)
    for thread in threading.enumerate():
        if thread.name == "cugat":
            thread.join(timeout=120)
            assert not thread.is_alive()


def test_it_leaves_the_signals_alone(frames):
    def dispositions():
        with open("/proc/self/status") as status:
            masks = [
                int(line.split()[1], 16) for line in status if line[:6] in ("SigIgn", "SigCgt")
            ]
        return [mask & (2**31 - 1) for mask in masks]  # The C library uses higher ones for threads.

    before = dispositions()
    fit(*frames)
    assert dispositions() == before
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)


def test_the_layers_do_not_import_pandas():
    code = "import sys, cugat; print('pandas' in sys.modules, 'fit' in dir(cugat))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False True\n"
