"""Writes C-MAPSS's FD001 and FD003 as a user's tables: with FD003's whole lives, and with their first two thirds.

python make_tables.py CMAPSSData.zip FOLDER
"""

import sys
import zipfile
from pathlib import Path

import pandas as pd

COLUMNS = ["engine", "cycle", *(f"setting{n}" for n in range(1, 4)), *(f"s{n}" for n in range(1, 22))]
PAPERS_SENSORS = [f"s{n}" for n in (2, 3, 4, 7, 8, 9, 11, 12, 13, 14, 15, 17, 20, 21)]


def fleet(archive: zipfile.ZipFile, name: str, share_of_life: float) -> pd.DataFrame:
    rows = pd.read_csv(archive.open(f"train_{name}.txt"), sep=r"\s+", names=COLUMNS)
    life = rows.groupby("engine").cycle.transform("max")
    return rows.assign(fleet=name, rul=(life - rows.cycle).clip(upper=125))[rows.cycle <= share_of_life * life]


with zipfile.ZipFile(sys.argv[1]) as archive:
    for title, share_of_life in (("young", 2 / 3), ("whole", 1)):
        table = pd.concat([fleet(archive, "FD001", 1), fleet(archive, "FD003", share_of_life)])
        table.to_csv(Path(sys.argv[2], f"{title}-all-columns.csv"), index=False)
        table = table[["fleet", "engine", "cycle", "rul", *PAPERS_SENSORS]]
        table.to_csv(Path(sys.argv[2], f"{title}.csv"), index=False)
