"""Reduces each func that the target cannot run to a declaration, and drops unused ones.

A library may hold a fast func for new chips beside a plain one for old chips. isel would find no
instruction for the fast one, even if it is never called. On gfx803:

    before                        after
    func fast(a: i32) -> i32 {    func fast(a: i32) -> i32  !removed(dot4 on line 2)
      d = dot4 a, a, 0            kernel k() group 64 {
      ret d                       entry:
    }                               d = call fast(7)
    kernel k() {                    ret
      d = call fast(7)            }
      ret
    }

This goes first, so that no work is spent on such a func and inlining cannot hide it.

Expects: a program as written. Leaves: only what the target can run and a kernel can reach.
In LLVM: AMDGPURemoveIncompatibleFunctions. It turns a surviving call into a call to null; ours
stays a call, which resolve_features reports.
"""

from tinygcn.errors import ProgramError
from tinygcn.ir.calls import arrays_used, reached_from
from tinygcn.ir.program import Program


def remove_incompatible(program: Program) -> None:
    for function in program.functions.values():
        lacking = [i for i in function.instructions() if i.op == "dot4"]
        if not lacking or program.target.has_dot:
            continue
        if function.group_size:
            message = f"{program.target.name} has no dot4: move it to a func, called under has_dot"
            raise ProgramError(lacking[0].line, f"in kernel '{function.name}', {message}")
        function.blocks = []
        function.marks["removed"] = f"dot4 on line {lacking[0].line}"
    reached = set(reached_from(program.kernels, program))
    program.functions = {name: f for name, f in program.functions.items() if f in reached}
    if "lower_lds" not in program.history:  # else they have addresses already
        program.arrays = {array.name: array for array in arrays_used(program.functions.values())}
