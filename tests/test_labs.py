"""Each lab's starting point runs and falls short of its pass mark, and its solution meets it."""

import json
import re
from functools import partial
from glob import glob

import pytest

from tests.support import ROOT
from tinygcn.tools.cli import main
from tinygcn.tools.commands import check

PASS_MARKS = {
    "divergence": lambda yours, stock: yours["uniform_values"] >= 0.95 * stock["uniform_values"],
    "structurizer": lambda yours, stock: yours["instructions"] <= 1.01 * stock["instructions"],
    "m0_merge": lambda yours, stock: yours["m0_writes"] <= 1.1 * stock["m0_writes"],
    "regalloc": lambda yours, stock: all(
        yours[k] <= 1.15 * stock[k] for k in ("vgprs", "sgprs", "instructions")
    ),
    "isel": lambda yours, stock: yours["instructions"] <= stock["instructions"] - 5,
    "emitter": lambda yours, stock: True,  # being right is the mark
    "hunt_scalar_load": lambda yours, stock: yours["instructions"] <= 1.01 * stock["instructions"],
    "hunt_m0": lambda yours, stock: yours["m0_writes"] <= 2 * stock["m0_writes"],
}


@pytest.mark.parametrize("lab", PASS_MARKS)
@pytest.mark.parametrize("folder", ["examples/labs", "tests/solutions"])
def test_grade(lab, folder, capsys, monkeypatch):
    monkeypatch.chdir(ROOT)
    if not (lab.startswith("hunt") and folder == "examples/labs"):  # no culprit to find: save time
        monkeypatch.setattr(check, "check_passes", partial(check.check_passes, each_stage=False))
    page = ROOT / "examples/labs" / ("hunts.md" if lab.startswith("hunt") else f"{lab}.md")
    patterns, name, shown = re.search(
        rf"check (.*) --replace (\w+)=examples/labs/{lab}.py\n(.*)", page.read_text()
    ).groups()
    files = [path for pattern in patterns.split() for path in sorted(glob(pattern))]
    main(["check", *files, "--replace", f"{name}={folder}/{lab}.py", "--json"])
    score = json.loads(capsys.readouterr().out)
    passes = score["right"] == score["total"] and PASS_MARKS[lab](score["figures"], score["stock"])
    if folder == "examples/labs":  # the page shows how the starting point fares
        culprits = [f"{each['culprit']} went wrong" for each in score["files"]]
        assert shown.removeprefix("! ") in [
            f"{score['right']} of {score['total']} right",
            *culprits,
        ]
    assert passes == (folder == "tests/solutions"), score["figures"]
