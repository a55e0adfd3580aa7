"""The test figures that `cugat train --task links` reports, beside those of its own heuristics."""

import statistics
from typing import Any

from links.outside import TOP, Figures


def _figures(scored: dict[str, Any], part: str = "test") -> Figures:
    found = {
        f"Recall@{TOP}": scored.get(f"{part}_recall", {}).get(str(TOP)),
        f"NDCG@{TOP}": scored.get(f"{part}_ndcg"),
        "ROC-AUC": scored.get(f"{part}_roc_auc"),
        "MRR": scored.get(f"{part}_mrr"),
        f"Hits@{TOP}": scored.get(f"{part}_hits", {}).get(str(TOP)),
    }
    return {name: value for name, value in found.items() if value is not None}


def read(result: dict[str, Any]) -> tuple[list[Figures], dict[str, Any]]:
    """Gives each seed's figures, and the rest of the record. The seeds share one split."""
    runs = result["runs"]
    facts = {
        "baselines": {name: _figures(each) for name, each in result["baselines"].items()},
        "runs": [{key: run[key] for key in ("epochs", "best_epoch")} for run in runs],
        "lists": runs[0]["test_lists"],
    }
    if "test_unseen_links" in runs[0]:
        unseen = [_figures(run, "test_unseen") for run in runs]
        facts["unseen"] = {
            "links": runs[0]["test_unseen_links"],
            "lists": runs[0].get("test_unseen_lists", 0),
            "figures": {name: statistics.mean(each[name] for each in unseen) for name in unseen[0]},
        }
    return list(map(_figures, runs)), facts
