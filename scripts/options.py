#!/usr/bin/env python3
"""Writes the keywords of `cugat.fit` and the tables of docs/cli.md from the table of options.

It reads the table from the build in $CUGAT_BUILD, which needs -DCUGAT_PYTHON=ON.
"""

import argparse
import ctypes
import json
import os
import re
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
FIT = ROOT / "python/cugat/_fit/__init__.py"
MANUAL = ROOT / "docs/cli.md"
COMMANDS = {1: "train", 2: "predict", 4: "info", 8: "convert", 16: "autotune"}
LINE_LENGTH = 100
NOT_KEYWORDS = ("nodes", "edges", "graphs", "json")
WIDER_TYPES = {
    "report": "File | bool",
    "schema": "File | Mapping[str, Any]",
    "link_table": "Name | tuple[str, str, str]",
}

Option = dict[str, Any]


def read_table() -> list[Option]:
    build = Path(os.environ.get("CUGAT_BUILD", ROOT / "build"))
    describe = ctypes.CDLL(str(build / "python/cugat/libcugat_trainer.so")).cugat_options
    describe.restype = ctypes.c_char_p
    return [option for option in json.loads(describe()) if option["commands"]]


def keyword(option: Option) -> str:
    kind = WIDER_TYPES.get(option["name"], option["python"].replace("'", '"'))
    typed, default = f"    {option['name']}: {kind}", " | None = None,"
    gap = "" if len(typed + default) <= LINE_LENGTH else "\n   "  # As ruff breaks the line.
    return f"{typed}{gap}{default}\n"


def row(option: Option, usual_commands: int) -> str:
    names = [option["name"]] * (option["turns_on"] or not option["off_name"])
    names += [option["off_name"]] * bool(option["off_name"])
    flags = [f"--{name.replace('_', '-')} {option['placeholder']}".strip() for name in names]
    limits = list(option["levels"])
    if option["commands"] != usual_commands:
        limits += [f"`{name}`" for bit, name in COMMANDS.items() if option["commands"] & bit]
    meaning = re.sub(r"--[a-z-]+", r"`\g<0>`", option["help"])
    cells = [", ".join(f"`{flag}`" for flag in flags), meaning, option["usual"], ", ".join(limits)]
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |\n"


def with_keywords(source: str, table: list[Option]) -> str:
    chosen = [each for each in table if each["commands"] & 1 and each["name"] not in NOT_KEYWORDS]
    region = re.compile(r"(from the table of options\.\n).*?(    \*\*opposites)", re.DOTALL)
    return region.sub(lambda found: found[1] + "".join(map(keyword, chosen)) + found[2], source)


def with_tables(manual: str, table: list[Option]) -> str:
    def fill(found: re.Match[str]) -> str:
        options = [option for option in table if option["heading"] == found[2]]
        head = "| Option | Meaning | Default | Only for |\n|---|---|---|---|\n"
        return found[1] + head + "".join(row(each, options[0]["commands"]) for each in options)

    return re.sub(r"(<!-- options: (\w+) -->\n)(?:\|.*\n)*", fill, manual)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="only say which files are stale")
    check, table, stale = parser.parse_args().check, read_table(), 0
    for file, renew in (FIT, with_keywords), (MANUAL, with_tables):
        old = file.read_text("utf-8")
        if (new := renew(old, table)) == old:
            continue
        stale += 1
        print(f"{file.relative_to(ROOT)} {'is stale' if check else 'is renewed'}")
        if not check:
            file.write_text(new, "utf-8")
    return int(check and stale > 0)


if __name__ == "__main__":
    sys.exit(main())
