"""The cycle model gives the figures that its rules imply."""

import csv

import pytest

import tinygcn
from tests.support import ROOT, example
from tinygcn.sim.launches import Options
from tinygcn.sim.simulator import simulate
from tinygcn.tools.running import read_assembly

# Listings of gfx803 code, and their cycles by a separate implementation of the same rules.
LISTINGS = ROOT / "tests/timing"
REFERENCE = list(csv.DictReader((LISTINGS / "cycles.tsv").read_text().splitlines(), delimiter="\t"))


def run_listing(name):
    program = tinygcn.transform(example(f"kernels/{name}"), passes=[])
    kernels = read_assembly(program, (LISTINGS / f"{name}.s").read_text())
    return [simulate(kernels[launch.kernel], launch, Options()) for launch in program.launches]


@pytest.mark.parametrize("row", REFERENCE, ids=lambda row: row["kernel"])
def test_the_reference_listings(row):
    results = run_listing(row["kernel"])
    alone = sum(result.cycles_alone for result in results)
    full = sum(result.cycles_full for result in results)
    assert alone == pytest.approx(float(row["alone"]), abs=0.06)
    assert full == pytest.approx(float(row["full"]), abs=0.06)
