"""`tinygcn check`: a verdict for each file, and a score."""

import json
import sys
from argparse import Namespace
from dataclasses import asdict, replace
from typing import Any

from tinygcn.sim.launches import Options
from tinygcn.tools.catalog import STOCK
from tinygcn.tools.checker import FIGURES, Report, check_passes
from tinygcn.tools.commands.common import FileError, located, opened, settings_from
from tinygcn.tools.settings import Settings


def main(arguments: Namespace) -> int:
    settings = settings_from(arguments)
    options = Options(arguments.max_steps or Options.max_steps, arguments.progress)
    files = []
    for path in arguments.files:
        files.append(entry := check_file(path, settings, options))
        arguments.progress("")
        if entry["verdict"] != "right":
            print(entry["message"], file=sys.stderr)
        elif not arguments.json:
            print(entry["message"])
    right = [entry for entry in files if entry["verdict"] == "right"]
    score: dict[str, Any] = {"right": len(right), "total": len(files)}
    columns = ["figures", "stock"] if settings.replace else ["figures"]
    for column in columns:
        score[column] = {name: sum(entry[column][name] for entry in right) for name in FIGURES}
    if arguments.json:
        print(json.dumps({**score, "files": files}))
        return int(len(right) < len(files))
    print(f"\n{len(right)} of {len(files)} right")
    if right:
        print("summed over those " + ("    yours    stock" if settings.replace else ""))
        for name in FIGURES:
            print(f"  {name:<16}" + "".join(f"{score[column][name]:>9}" for column in columns))
    return int(len(right) < len(files))


def check_file(path: str, settings: Settings, options: Options) -> dict[str, Any]:
    try:
        with opened(path) as text:
            report = check_passes(text, settings, options)
            entry = {"file": path, **asdict(report)}
            if settings.replace and report.verdict == "right":
                stock = check_passes(text, stock_settings(settings), options, each_stage=False)
                entry["stock"] = stock.figures
    except FileError as error:
        return {"file": path, **asdict(Report("invalid", message=str(error)))}
    blame = f"{report.culprit} went wrong: " if report.culprit else ""
    entry["message"] = located(path, text, report.line, blame + report.message)
    return entry


def stock_settings(settings: Settings) -> Settings:
    """The same, without the user's passes. One that has no stock twin is left out."""
    passes = settings.passes and [name for name in settings.passes if name in STOCK]
    return replace(settings, replace=(), passes=passes)
