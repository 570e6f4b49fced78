"""Stops in the debugger just before a pass. Type `step`, and you are in it.

python -m examples.debug_pass FILE PASS        (PASS:2 is a pass's second run)
"""

import pdb
import sys
from pathlib import Path

from tinygcn.pipeline import units
from tinygcn.tools.driver import drive
from tinygcn.tools.settings import Settings, prepare


def enter(run_pass, unit):
    run_pass(unit)  # `p unit` prints what the pass is given


path, name = sys.argv[1:]
program, passes = prepare(Path(path).read_text(encoding="utf-8"), Settings(stop_after=name))
for _ in drive(program, passes[:-1]):
    pass
for unit in units(program, passes[-1].__name__):
    pdb.runcall(enter, passes[-1], unit)
