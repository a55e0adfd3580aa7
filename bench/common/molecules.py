"""Trains on a frame of molecules with cugat.fit, and scores its predictions from outside."""

import sys
from typing import Any

import pandas as pd
import sklearn.metrics

from common import inputs


def figures(source: str, seed: int, options: dict[str, Any]) -> dict[str, float]:
    """The first is the headline. The model never gets the test's labels."""
    if (package := str(inputs.BUILD / "python")) not in sys.path:
        sys.path.insert(0, package)
    import cugat

    frame = pd.read_csv(source)
    test = frame[frame["split"] == "test"]
    quiet: dict[str, Any] = {"baselines": False, "report": False, "verbose": False}
    result = cugat.fit(frame.drop(index=test.index), seed=seed, **(options | quiet))
    found = result.predict(test["smiles"], verbose=False)
    if result.task == "regression":
        error = sklearn.metrics.root_mean_squared_error(test["label"], found["predicted_label"])
        return {"RMSE": float(error)}
    return {
        "ROC-AUC": float(sklearn.metrics.roc_auc_score(test["label"], found["p_1"])),
        "log loss": float(sklearn.metrics.log_loss(test["label"], found["p_1"])),
    }
