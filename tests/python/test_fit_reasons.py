"""`result.importances` and `result.explain`."""

import numpy as np
import pytest
from frames import pd
from related import make_tables

import cugat

QUIET = {"verbose": False, "report": False, "baselines": False, "device": "cpu", "threads": 1}


def test_the_reasons_are_frames_with_the_callers_ids():
    random = np.random.default_rng(0)
    nodes = pd.DataFrame({"id": np.arange(600) * 10, "own": random.normal(size=600)})
    nodes["passed_on"], nodes["noise"] = random.normal(size=(2, 600))
    edges = pd.DataFrame({"source": np.roll(nodes["id"], 1), "target": nodes["id"]})
    nodes["label"] = nodes["own"] + np.roll(nodes["passed_on"], 1)
    result = cugat.fit(nodes, edges, directed=True, depth=1, label_inputs=False, epochs=80, **QUIET)

    importances = result.importances
    assert set(importances.index[:3]) == {"own", "passed_on", "edges"}
    assert importances.attrs["metric"] == "r2" and abs(importances["drop"]["noise"]) < 0.02

    row = int(((nodes["own"] > 1) & (np.roll(nodes["passed_on"], 1) < -1)).argmax())
    effects = result.explain(10 * row)
    first = effects.head(3).set_index("name")["effect"]
    assert set(first.index) == {"own", "passed_on", 10 * (row - 1)}
    assert first["own"] > 0.5 and first["passed_on"] < -0.5
    assert effects.attrs["predicted"]["label"] == result.predict()["predicted_label"][10 * row]
    with pytest.raises(RuntimeError, match="no node has the id '7'"):
        result.explain(7)


def test_a_row_is_named_as_the_predictions_name_it():
    result = cugat.fit(make_tables(), epochs=1, **QUIET)
    assert result.importances.empty
    predictions = result.predict()
    effects = result.explain(predictions.index[5])
    ((output, value),) = effects.attrs["predicted"].items()
    assert value == pytest.approx(predictions["p_" + output].iloc[5])
    assert {"customers.income", "orders.price"} <= set(effects["name"])
