"""Gives every value one assignment, with a phi where assignments meet.

"Is x uniform?" has no answer while x is uniform here and divergent there. Later passes ask such
questions of values, so each must have one definition.

    before                  after
      x = 0                   c = lt i, n
      c = lt i, n             br c, then, join
      br c, then, join      then:
    then:                     br join
      x = 7                 join:
      br join                 x = phi [0, entry], [7, then]
    join:                     store out[i], x
      store out[i], x

Expects: any function. Leaves: SSA form, with no copies and no unreachable blocks.
In LLVM: mem2reg. The algorithm is in ir/ssa.py, as other passes need it too.
"""

from tinygcn.ir.data import Function
from tinygcn.ir.ssa import build_ssa


def ssa(function: Function) -> None:
    build_ssa(function)
