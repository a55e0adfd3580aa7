"""Small seeded databases, and writing them as a user has them."""

import contextlib
import datetime
import sqlite3
from pathlib import Path

import numpy as np
from cli_support import write_csv

DAYS = 100


def day(number, hour=None):
    """Days and hours compare as text, and a day alone comes before its hours."""
    date = datetime.date(2024, 1, 1) + datetime.timedelta(int(number))
    return str(date) if hour is None else f"{date} {hour:02}:00:00"


def write_tables(folder, tables):
    """`tables` has a list of rows for each name, and a row is a dict."""
    folder = Path(folder)
    folder.mkdir(exist_ok=True)
    for name, rows in tables.items():
        write_csv(folder / f"{name}.csv", [rows[0].keys(), *(row.values() for row in rows)])
    return folder


def write_sqlite(path, tables):
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        for name, rows in tables.items():
            database.execute(f"CREATE TABLE {name} ({', '.join(rows[0])})")
            marks = ", ".join(f":{column}" for column in rows[0])
            database.executemany(f"INSERT INTO {name} VALUES ({marks})", rows)
    return path


def without(rows, *columns):
    return [{key: value for key, value in row.items() if key not in columns} for row in rows]


class Shop:
    """Six tables: `shop` has no file, `customers` has no times, and `items` inherits its own.

    With `offers` the questions have a feature, and so a question sees the earlier ones.
    """

    def __init__(self, seed=0, offers=False):
        self.random, self.offers = np.random.default_rng(seed), offers
        self.novelty, self.first_day, self.made = 0, 0, 0
        self.tables = {name: [] for name in ("customers", "products", "orders", "items", "churn")}
        for name, count in zip(self.tables, (20, 20, 200, 300, 160), strict=True):
            self.tables[name] += [self.new_row(name) for _ in range(count)]

    def pick(self, choices):
        return choices[self.random.integers(len(choices))]

    def new_row(self, table):
        self.made += 1
        name, random = f"{table[0]}{self.made}", self.random
        number = round(random.uniform(1, 9) * 100**self.novelty, 2)
        word = self.pick(("red", "green", "blue", "pink", "grey")[: 3 + 2 * self.novelty])
        date = day(random.integers(self.first_day, DAYS), self.pick((None, 9, 12, 15)))
        if table == "customers":
            return {"id": name, "age": number, "town": word}
        if table == "products":
            return {"id": name, "created_at": date, "price": number}
        if table == "items":
            order, product = (self.pick(self.tables[to])["id"] for to in ("orders", "products"))
            return {"order_id": order, "product_id": product, "quantity": number}
        row = {"customer_id": self.pick(self.tables["customers"])["id"], "date": date}
        if table == "churn":
            offer = {"offer": word} if self.offers else {}
            return {**row, **offer, "label": self.pick(("no", "yes"))}
        return {
            "id": name,
            **row,
            "shop_id": f"s{random.integers(4 + 4 * self.novelty)}",
            "total": self.pick((number, "")) if self.novelty else number,
            "tags": f"{word}|{self.pick(('gift', 'sale'))}",
        }

    def times(self, table):
        """When each row is known. A day alone counts as its last hour."""
        if table == "customers":
            return [""] * len(self.tables[table])
        if table != "items":
            times = (row.get("date") or row["created_at"] for row in self.tables[table])
            return [time if " " in time else f"{time} 24" for time in times]
        known = {
            row["id"]: time
            for other in ("orders", "products")
            for row, time in zip(self.tables[other], self.times(other), strict=True)
        }
        keys = ("order_id", "product_id")
        return [max(known.get(row[key], "never") for key in keys) for row in self.tables[table]]

    def rewrite_from(self, time, keep, new_customers=5):
        """Deletes, changes and adds rows at or after `time`, but no question to `keep`.

        The new ones have new ids, categories, gaps and ranges. Every file is then shuffled.
        """
        self.novelty = 1
        self.first_day = (datetime.date.fromisoformat(time[:10]) - datetime.date(2024, 1, 1)).days
        for table, rows in self.tables.items():
            past, future = [], []
            for row, known in zip(rows, self.times(table), strict=True):
                stays = known < time or (table == "churn" and keep(row))
                (past if stays else future).append(row)
            added = [
                self.new_row(table) for _ in range(new_customers if table == "customers" else 60)
            ]
            for new, old in zip(added, future[::3], strict=False):
                new.update({"id": old["id"]} if "id" in old else {})
            for new in added[::2]:
                new.update({key: time for key in ("date", "created_at") if key in new})
            self.tables[table] = added
            if table != "customers":
                times = zip(added, self.times(table), strict=True)
                added = [row for row, known in times if known >= time]
            rows = self.tables[table] = past + future[1::3] + added
            self.random.shuffle(rows)
        return self

    def undated(self):
        for name, rows in self.tables.items():
            self.tables[name] = without(rows, "date", "created_at")
        return self

    def write(self, folder="shop"):
        return write_tables(folder, self.tables)


def telltale(way, shift, seed=0):
    """A question at noon for each customer, and rows `shift(random)` days on that give it away.

    They have a day and no hour. Older rows of the same tables say nothing of the label.
    """
    random = np.random.default_rng(seed)
    tables = {name: [] for name in ("customers", "accounts", "orders", "items", "churn")}

    def add_order(customer, date, total=0, quantity=0):
        order = f"o{len(tables['orders'])}"
        key = {"account_id": f"a{customer}"} if way == "two hops" else {"customer_id": customer}
        tables["orders"].append({"id": order, **key, "date": date, "total": total})
        tables["items"].append({"order_id": order, "quantity": quantity})

    for number in range(600):
        customer, today, label = f"c{number}", 10 + number // 5, int(random.integers(2))
        part = "train" if number < 250 else "val" if number < 300 else "test"
        question = {"customer_id": customer, "date": day(today, 12), "label": label, "split": part}
        if way in ("their labels", "their existence"):
            question["offer"] = int(random.integers(2))
        tables["customers"].append({"id": customer, "age": int(random.integers(18, 80))})
        tables["accounts"].append({"id": f"a{customer}", "customer_id": customer, "limit": 1})
        tables["churn"].append(question)
        add_order(customer, day(today - random.integers(2, 10)), *random.integers(2, size=2))

        date, sign = day(today + shift(random)), 2 + label
        if way in ("one hop", "two hops"):
            add_order(customer, date, total=sign)
        elif way == "an inherited time":
            add_order(customer, date, quantity=sign)
        elif way == "a count":  # Of more rows than a tree takes, and all alike.
            for _ in range(3 + 6 * label):
                add_order(customer, date)
        elif way == "their labels":
            tables["churn"].append({**question, "date": date})
        elif label:
            tables["churn"].append({**question, "date": date, "label": "", "split": ""})
    if way != "two hops":
        del tables["accounts"]
    if way != "an inherited time":
        del tables["items"]
    return tables
