"""Tables of SMILES, through fit and through the package's command."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from frames import fit, history, pd
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import cugat
from cugat import _library

Chem = pytest.importorskip("rdkit.Chem")
from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles  # noqa: E402

from cugat import _chemistry  # noqa: E402

SMALL = {"depth": 2, "width": 16, "epochs": 3, "baselines": False, "report": False}
RINGS = ["c1ccccc1", "c1ccncc1", "C1CCCCC1", "C1CCNC1", "c1ccsc1", "C1CCOC1", "C1CC1"]
RINGS += [f"{first}{second}" for first in RINGS[:3] for second in RINGS[3:]]
TAILS = ["O", "CCCC", "Cl", "N[C@@H](C)C"]


def molecules():
    """The label counts carbons."""
    smiles = [tail + ring for ring in RINGS for tail in TAILS]
    return pd.DataFrame({"smiles": smiles, "label": [s.lower().count("c") + 0.5 for s in smiles]})


def respelled(smiles, seed):
    return Chem.MolToRandomSmilesVect(Chem.MolFromSmiles(smiles), 1, randomSeed=seed + 1)[0]


def command(*words, before=""):
    code = f"{before}\nimport runpy; runpy.run_path({_library.__file__!r}, run_name='__main__')"
    words = [sys.executable, "-c", code, *map(str, words)]
    return subprocess.run(words, capture_output=True, text=True, timeout=120)


@pytest.fixture(scope="module")
def trained():
    return fit(molecules(), **SMALL)


def test_it_learns_and_tests_on_new_scaffolds():
    frame = molecules()
    result = fit(frame, **SMALL | {"epochs": 60, "batch_size": 16, "runs": 4})
    assert result.test_metric_mean > 0.8
    assert "took 'smiles' as the SMILES of molecules" in result.notes
    assert any("made one by scaffold" in note for note in result.notes)


def test_every_spelling_gets_the_same_bits(trained):
    smiles = ["C[C@H](N)C(=O)Oc1ccc2[nH]ccc2c1", "C/C=C/C(=O)[O-].[Na+]", "OC1CC2CCC1N2C"]
    expected = trained.predict(smiles)
    assert np.isfinite(expected).all(axis=None) and expected["predicted_label"].is_unique
    for seed in range(4):
        assert trained.predict([respelled(each, seed) for each in smiles]).equals(expected)
    phenol = ["Oc1ccccc1", "C1=CC=C(O)C=C1", "[H]Oc1ccccc1", "[OH:3]c1cccc[cH:1]1", " Oc1ccccc1 "]
    assert trained.predict(phenol)["predicted_label"].nunique(dropna=False) == 1
    mirrored = trained.predict(["C[C@H](N)C(=O)O", "C[C@@H](N)C(=O)O"])
    assert mirrored["predicted_label"].is_unique


def test_bad_rows_are_named_and_outputs_keep_the_callers_rows():
    frame = molecules().rename(columns={"smiles": "structure"})
    frame.index = [f"m{row}" for row in range(len(frame))]
    bad = {"m0": "C1CC", "m7": None, "m9": "C(C)(C)(C)(C)C", "m11": "CCO ethanol", "m12": "CCé"}
    frame.loc[list(bad), "structure"] = list(bad.values())
    result = fit(frame, **SMALL)
    assert result.unparsed == list(bad)
    assert any("'m9'" in note and "valence" in note for note in result.notes)
    clean = fit(frame.drop(index=list(bad)), **SMALL)
    assert history(result) == history(clean)
    for found, expected in (
        (result.predict(), clean.predict()),
        (result.embeddings(), clean.embeddings()),
    ):
        assert found.index.equals(frame.index) and found.loc[list(bad)].isna().all(axis=None)
        assert found.drop(index=list(bad)).equals(expected)

    repeated = frame.iloc[[3, 0, 3, 5]].drop(columns="label")
    found, expected = result.predict(repeated), result.predict().iloc[[3, 0, 3, 5]]
    pd.testing.assert_frame_equal(found, expected, atol=1e-5)
    with pytest.raises(RuntimeError, match=r"no SMILES parses; .*the limit of 1000"):
        result.predict(["C" * 1001])


def test_other_columns_are_features_and_labels_may_have_gaps():
    frame = molecules().drop(columns="label")
    rows = np.arange(len(frame))
    frame["name"], frame["refractive_index"] = [f"mol {row}" for row in rows], 1 + rows / 100
    frame["toxic"] = np.where(rows % 3 == 0, np.nan, rows % 2)
    frame["sweet"] = np.where(rows % 5 == 0, np.nan, rows // 2 % 2)
    result = fit(frame, label=["toxic", "sweet"], **SMALL)
    assert result.task == "multilabel" and history(result)
    own = [name for name in result.model.feature_names if "." not in name]
    assert own == ["refractive_index"]
    found = result.predict(pd.DataFrame({"smiles": "CCO", "refractive_index": [1.0, 1.7]}))
    assert list(found) == ["labels", "p_toxic", "p_sweet"] and found["p_toxic"].is_unique
    with pytest.raises(RuntimeError, match="lacks: 'refractive_index'"):
        result.predict("CCO")


def test_a_file_gives_what_its_frame_does(trained, tmp_path):
    molecules().to_csv(tmp_path / "m.csv", sep=";", decimal=",", index=False)
    molecules().to_parquet(tmp_path / "m.parquet")
    for data in tmp_path / "m.csv", tmp_path / "m.parquet":
        result = fit(data, **SMALL)
        assert history(result) == history(trained)
        assert np.array_equal(result.predict(), trained.predict())
    indexed = molecules().set_index("smiles")
    assert trained.predict(indexed[[]]).equals(trained.predict().set_axis(indexed.index))


def test_weights_name_the_atoms_of_the_callers_spelling():
    result = fit(molecules(), pooling="attention", **SMALL)
    smiles = pd.Series({"ahead": "OCCCl", "bad": "?", "back": "ClCCO"})
    weights = result.pooling_weights(smiles).set_index(["graph", "node"])["weight"].sort_index()
    assert weights["ahead"].is_unique
    assert list(weights["ahead"]) == pytest.approx(list(weights["back"])[::-1])
    assert (("back", 0), ("back", 1)) in set(
        result.attention(smiles)[["source", "target"]].itertuples(index=False, name=None)
    )


def test_reasons_name_inputs_and_atoms_and_the_report_names_molecules():
    frame = molecules()
    result = fit(frame, **SMALL | {"report": True, "importances": True})
    assert {"atom.element", "molecule.logp"} <= set(result.importances.index)
    effects = result.explain("mine", pd.Series({"other": "CC", "mine": "OCCl"}))
    atoms = effects[effects["kind"] == "neighbour"]
    assert dict(zip(atoms["name"], atoms["value"], strict=True)) == {0: "O", 1: "C", 2: "Cl"}
    assert any(f'title="{smiles}"' in result.report for smiles in frame["smiles"])


def test_salts_and_stereoisomers_are_one_compound_of_the_usual_scaffold():
    def key(smiles, name):
        return json.loads(_chemistry.parse(smiles))[name]

    forms = ["C[C@H](N)Cc1ccccc1", "CC(N)Cc1ccccc1", "[Cl-].C[C@@H]([NH3+])Cc1ccccc1"]
    assert {key(smiles, "compound") for smiles in forms} == {"CC(N)Cc1ccccc1"}
    for smiles in molecules()["smiles"]:
        assert key(smiles, "scaffold") == MurckoScaffoldSmiles(smiles)


def test_the_inputs_are_those_that_saved_models_were_trained_on():
    """If this fails after a change of ours, that change needs a new version."""
    record = json.loads(json.loads(_chemistry.start(""))["record"])
    assert (record["version"], record["checksum"]) == (1, 3030752578)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"version": 2}, "update cugat"), ({"checksum": 1, "rdkit": "9.9"}, "install rdkit==9.9")],
)
def test_a_model_refuses_inputs_that_are_made_otherwise(trained, tmp_path, change, message):
    trained.save(path := tmp_path / "model.safetensors")
    with safe_open(path, framework="numpy") as file:
        metadata = file.metadata()
    encoding = json.loads(metadata["cugat_encoding"])
    encoding["molecule_features"] = json.dumps(json.loads(encoding["molecule_features"]) | change)
    metadata["cugat_encoding"] = json.dumps(encoding)
    del metadata["cugat_checksum"]
    save_file(load_file(path), path, metadata)
    with pytest.raises(RuntimeError, match=message):
        cugat.load_model(path).predict(["CCO"])


def test_without_rdkit_each_entry_says_what_to_install(cli, tmp_path, monkeypatch):
    molecules().to_csv(path := tmp_path / "m.csv", index=False)
    for done in (
        subprocess.run([cli, "train", path], capture_output=True, text=True),
        command("train", path, before="import sys; sys.modules['rdkit'] = None"),
    ):
        assert done.returncode == 1 and "pip install rdkit" in done.stderr
    monkeypatch.setitem(sys.modules, "rdkit", None)
    _library._chemistry_functions.cache_clear()
    with pytest.raises(ImportError, match="pip install rdkit"):
        fit(molecules())


def test_the_manuals_examples(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs/molecules.md").read_text()
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", manual, re.DOTALL))
    monkeypatch.chdir(tmp_path)
    molecules()[::3].to_csv("molecules.csv", index=False)
    Path("new.csv").write_text("name,SMILES\nethanol,OCC\nbroken,=C(\nphenol,c1ccccc1O\n")
    exec(blocks["python"], names := {})
    assert np.isfinite(names["frame"]["predicted_label"]).all()
    os.rename("model.safetensors", "python.safetensors")
    for line in blocks["sh"].splitlines():
        done = command(*line.split()[1:], *["--logits", "logits.npy"] * ("predict" in line))
        assert done.returncode == 0, done.stderr
    assert "row 'broken' on line 3, '=C(': it is no SMILES" in done.stderr
    found = pd.read_csv("predictions.csv", index_col="name")
    assert list(found["SMILES"]) == ["OCC", "'=C(", "c1ccccc1O"]
    expected = cugat.load_model("python.safetensors").predict(["CCO", "?", "Oc1ccccc1"])
    np.testing.assert_allclose(found[expected.columns], expected, rtol=1e-5)
    assert list(np.isnan(np.load("logits.npy")[:, 0])) == [False, True, False]
    assert list(found["predicted_label"].isna()) == [False, True, False]
