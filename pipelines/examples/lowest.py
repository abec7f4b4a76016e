"""Finds the K at which a criterion is lowest, among the gathered fits that are available."""

import csv
import sys


def rows(path: str) -> list[dict[str, str]]:
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


criterion = sys.argv[1]
values = {
    task["k"]: float(rows(f"fits/{task['folder']}/summary.csv")[0][criterion])
    for task in rows("fits/tasks.csv")
    if task["status"] == "ok"
}
k = min(values, key=values.get)
with open("lowest.csv", "w", newline="", encoding="utf-8") as file:
    csv.writer(file).writerows([["k", criterion], [k, values[k]]])
