"""Writes folders of related tables: Formula 1 with its questions, and a generated shop."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.csv

from common import inputs

RELATIONAL = "../tasks/relational"
DAY, DAYS, HORIZON = 86_400, 1095, 30
START = np.datetime64("2020-01-01")


def formula_1(questions: str, folder: Path, before_year: int | None = None) -> Path:
    """The nine tables and one file of questions. `before_year` removes the later races' rows."""
    tables = Path(inputs.locate(f"{RELATIONAL}/f1"))
    asked = Path(inputs.locate(f"{RELATIONAL}/f1-questions/{questions}.csv"))
    folder.mkdir(parents=True, exist_ok=True)
    for file in (*tables.glob("*.csv"), asked):
        shutil.copyfile(file, folder / file.name)
    if before_year is not None:
        races = pd.read_csv(tables / "races.csv", dtype=str)
        kept = races["raceId"][races["year"].astype(int) < before_year]
        for file in tables.glob("*.csv"):
            rows = pd.read_csv(file, dtype=str, keep_default_na=False)
            if "raceId" in rows:
                rows[rows["raceId"].isin(kept)].to_csv(folder / file.name, index=False)
    return folder


def _shop_tables(rows: int) -> dict[str, dict[str, Any]]:
    random = np.random.default_rng(0)
    customers, products, questions = (max(rows // part, 10) for part in (25, 200, 100))
    orders = rows - customers - products - questions

    def skewed(size: int) -> Any:
        shares = random.lognormal(0, 1, size)
        return random.permutation(
            np.arange(size).repeat(random.multinomial(orders, shares / shares.sum()))
        )

    def kinds(word: str, count: int, size: int) -> Any:
        names = pyarrow.array([f"{word}{number}" for number in range(count)])
        return names.take(random.integers(count, size=size))

    buyers, seconds = skewed(customers), random.integers(DAYS * DAY, size=orders)
    asked = random.integers(customers, size=questions)
    days = random.integers(HORIZON, DAYS - HORIZON, size=questions)
    placed = np.sort(buyers * DAYS + seconds // DAY)
    first, end = (np.searchsorted(placed, asked * DAYS + days + more) for more in (0, HORIZON))
    return {
        "customers": {
            "customer_id": np.arange(customers),
            "age": random.integers(18, 80, customers),
            "region": kinds("region", 8, customers),
        },
        "products": {
            "product_id": np.arange(products),
            "price": random.lognormal(3, 1, products).round(2),
            "category": kinds("category", 20, products),
        },
        "orders": {
            "order_id": np.arange(orders),
            "customer_id": buyers,
            "product_id": skewed(products),
            "date": START + seconds.astype("m8[s]"),
            "quantity": random.geometric(0.5, orders),
            "discount": random.integers(30, size=orders) / 100,
        },
        "questions": {"customer_id": asked, "date": START + days, "label": (end > first) * 1},
    }


def shop(rows: int, scratch: Path) -> Path:
    """Writes that many rows in all, unless an earlier call has. The files are in no order of time.

    A question is whether a customer will order in the HORIZON days from its date.
    """
    folder = scratch / f"shop-{rows}"
    if not folder.exists():
        draft = folder.with_suffix(".part")
        draft.mkdir(parents=True, exist_ok=True)
        plain = pyarrow.csv.WriteOptions(quoting_style="none")
        for name, columns in _shop_tables(rows).items():
            pyarrow.csv.write_csv(pyarrow.table(columns), draft / f"{name}.csv", plain)
        draft.rename(folder)
    return folder
