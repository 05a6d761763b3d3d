"""What a template is given. docs/report.md promises these names."""

from __future__ import annotations

from typing import Any

from twinsift.report.run import Run


def variables(run: Run, data: dict[str, Any]) -> dict[str, Any]:
    return {
        "name": "" if run.source.own_take else run.source.name,
        "summary": run.summary,
        "counts": data["counts"],
        "rules": dict(run.settings.match),
        "groups": _groups(run, data),
        "left_out": data["leftOut"],
    }


def _groups(run: Run, data: dict[str, Any]) -> list[dict[str, Any]]:
    """The run's own groups, the largest first."""

    def item(place: int) -> dict[str, Any]:
        fields = {name: column[place] or "" for name, column in data["items"].items()}
        picture = data["pictures"] and data["pictures"][data["pictureOf"][place]]
        return fields | {"thumbnail": picture or ""}

    dropped, groups = data["stops"][data["own"]]["dropped"], {}
    for at, (place, owner) in enumerate(zip(dropped["item"], dropped["owner"], strict=True)):
        if owner not in groups:
            number, size = (
                run.table[name][data["rows"][place]] for name in ("group", "group_size")
            )
            groups[owner] = {"number": number, "size": size, "kept": item(owner), "duplicates": []}
        verdict = {"match": dropped["match"][at], "similarity": dropped["score"][at]}
        handled = dropped["handled"][at] if "handled" in dropped else None
        groups[owner]["duplicates"].append(item(place) | verdict | {"handled": handled})
    return sorted(groups.values(), key=lambda group: (-group["size"], group["number"]))
