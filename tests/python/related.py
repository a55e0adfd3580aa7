"""Small related tables, as DataFrames and as PyG's HeteroData."""

import numpy as np
import pytest
import torch
from frames import pd

CUSTOMERS, PRODUCTS, ORDERS, QUESTIONS = 30, 8, 200, 60


def make_tables(dated=True):
    """With dates the labels are questions about the customers, and without them their own."""
    random = np.random.default_rng(0)
    names = np.array([f"c{n}" for n in range(CUSTOMERS)])
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(40), "D")
    tables = {
        "customers": pd.DataFrame(
            {
                "customer_id": names,
                "income": 1e9 + random.normal(size=CUSTOMERS),
                "region": random.choice(["north", "south", None], CUSTOMERS),
            }
        ),
        "products": pd.DataFrame({"product_id": np.arange(PRODUCTS, dtype=np.int16) * 3}),
        "orders": pd.DataFrame(
            {
                "order_id": np.arange(ORDERS) + 1000,
                "customer_id": random.choice(names, ORDERS),
                "product_id": np.where(
                    np.arange(ORDERS) % 9, random.integers(PRODUCTS, size=ORDERS) * 3, np.nan
                ),
                "price": np.where(np.arange(ORDERS) % 7, random.exponential(size=ORDERS), np.nan),
            }
        ),
    }
    if not dated:
        tables["customers"]["label"] = random.random(CUSTOMERS) < 0.5
        return tables
    tables["orders"]["date"] = random.choice(days, ORDERS)
    tables["churn"] = pd.DataFrame(
        {
            "customer_id": np.tile(names, 2),
            "date": random.permutation(days[10:].repeat(2)),
            "label": random.random(QUESTIONS) < 0.5,
        }
    ).drop_duplicates(["customer_id", "date"])
    return tables


def write_tables(tables, folder, suffix="csv"):
    folder.mkdir(exist_ok=True)
    for name, frame in tables.items():
        getattr(frame, f"to_{suffix}")(folder / f"{name}.{suffix}", index=False)
    return folder


def make_hetero_data(timed=False):
    graph = pytest.importorskip("torch_geometric.data").HeteroData()
    papers, authors, parts = 40, 15, torch.arange(40) // 10
    graph["paper"].x, graph["paper"].y = torch.randn(papers, 3), torch.arange(papers) % 3
    graph["paper"].train_mask = parts < 2
    graph["paper"].val_mask, graph["paper"].test_mask = parts == 2, parts == 3
    graph["author"].x = (torch.rand(authors, 2) < 0.5).float()
    writes = torch.stack([torch.randint(authors, (70,)), torch.randint(papers, (70,))])
    graph["author", "writes", "paper"].edge_index = writes
    graph["paper", "cites", "paper"].edge_index = torch.randint(papers, (2, 50))
    if timed:
        graph["paper"].time = torch.arange(papers) + 1980
    return graph
