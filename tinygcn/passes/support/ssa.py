"""Gives every value one assignment, with a phi where assignments meet.

"Is x uniform?" has no answer while x is uniform here and divergent there. Later passes ask such
questions of values, so each must have one definition.

    before                                   after
    x = 0                                    x = phi [0, entry], [7, then]
    c = lt i, n                              store out[i], x
    br c, then, join
    then:
    x = 7
    br join
    join:
    store out[i], x

Expects: any function. Leaves: SSA form, with no copies and no unreachable blocks.
In LLVM: mem2reg. The algorithm is in ir/ssa.py, as other passes need it too.
"""

from tinygcn.ir.data import Function
from tinygcn.ir.ssa import build_ssa


def ssa(function: Function) -> None:
    build_ssa(function)
