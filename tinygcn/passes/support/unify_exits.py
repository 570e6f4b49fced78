"""Sends every `ret` through one block.

`s_endpgm` ends the whole wave. If the first lanes to reach a `ret` ran it, the lanes still
waiting elsewhere would never finish.

    before                  after
      c = lt i, n             c = lt i, n
      br c, yes, no           br c, yes, no
    yes:                    yes:
      ret                     br exit
    no:                     no:
      ret                     br exit
                            exit:

Expects: kernels. Leaves: at most one `ret`.
In LLVM: AMDGPUUnifyDivergentExitNodes. It leaves alone the returns that whole waves reach.
"""

from tinygcn.ir.data import Function
from tinygcn.ir.edit import jump, new_block


def unify_exits(kernel: Function) -> None:
    returning = [block for block in kernel.blocks if block.terminator.op == "ret"]
    if len(returning) > 1:
        exit = new_block(kernel, "exit", [returning[-1].terminator])
        for block in returning:
            block.instructions[-1] = jump(exit, block.terminator.line)
