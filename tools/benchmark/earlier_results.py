"""Reads the files of releases up to 0.4, which hold a row for each turn."""

from collections.abc import Iterator
from typing import Any

from benchmark import table

WAYS = {"Session.run": "host", "the provider": "provider", "bytes in Session.empty": "bytes"}


def cases(saved: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for network, findings in (saved.get("networks") or {table.MAIN: saved["findings"]}).items():
        found: dict[tuple[str, int], dict[tuple[str, str, str], dict[str, Any]]] = {}
        for row, workload, images, milliseconds in turns(findings):
            engine, settings = row.get("engine", table.US), row.get("settings", "")
            series = found.setdefault((row["precision"], images), {}).setdefault(
                (engine, settings, workload),
                {"engine": engine, "settings": settings, "workloads": [workload], "images": images},
            )
            series.setdefault("milliseconds", []).append(milliseconds)
            series["error"] = row.get("logit_error")
        notes = {key: findings[key] for key in ("versions", "skipped", "failures")}
        for (precision, batch), all_series in (found or {("", 0): {}}).items():
            case = {"network": network, "precision": precision, "batch": batch}
            yield case | notes | {"device": saved["device"], "series": list(all_series.values())}
            notes = {}


def turns(findings: dict[str, Any]) -> Iterator[tuple[dict[str, Any], str, int, float]]:
    calls = findings.get("calls", [])
    for row in findings["measurements"]:
        yield row, "resident", row["batch"], 1e3 * row["batch"] / row["images_per_second"]
        yield row, "latency", row["batch"], row["latency_ms"]
        if row.get("host_ms") and not (calls and row["engine"] == table.US):
            yield row, "host", row["batch"], row["host_ms"]
    for row in calls:
        yield row, WAYS[row["way"]], row["batch"], row["milliseconds"]
    for row in findings["jobs"]:
        yield row, "job", row["images"], 1e3 * row["seconds"]
