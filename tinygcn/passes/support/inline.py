"""Replaces each call by a copy of the func, so that only kernels are left.

A real call needs a stack, a calling convention and a register budget that suits every callee.
GPU code is mostly small enough to do without all three.

    before                         after
    func twice(x: i32) -> i32 {    kernel k(a: i32) group 64 {
      y = add x, x                 entry:
      ret y                          x = a
    }                                br twice.entry
    kernel k(a: i32) {             twice.entry:
      b = call twice(a)              y = add x, x
      ret                            b = y
    }                                br entry.1
                                   entry.1:
                                     ret
                                   }

Expects: no recursion. Leaves: kernels and declarations, not in SSA form, with every `alloca`
still in the first block.
In LLVM: AMDGPUAlwaysInline. LLVM can also make real calls.
"""

from tinygcn.errors import ProgramError
from tinygcn.ir import edit
from tinygcn.ir.calls import callees_first, calls
from tinygcn.ir.data import Block, Function, Value, Variable
from tinygcn.ir.program import Program

MAX_INSTRUCTIONS = 200_000  # in all kernels, after inlining


def inline(program: Program) -> None:
    check_size(program)
    for kernel in program.kernels:
        for block in kernel.blocks:  # the list grows, so calls in the copies get their turn
            for position, call in reversed(list(enumerate(block.instructions))):
                if call.op == "call" and program.functions[call.callee].blocks:
                    inline_call(kernel, block, position, program.functions[call.callee])
        edit.remove_unreachable(kernel)
        edit.gather_allocas(kernel)
    program.functions = {n: f for n, f in program.functions.items() if f.group_size or not f.blocks}


def check_size(program: Program) -> None:
    """Funcs that each call the next twice grow exponentially: refuse before copying."""
    size: dict[str, int] = {}
    total = 0
    for function in callees_first(program):
        inlined = sum(size[call.callee] + len(call.operands) for call in calls(function))
        size[function.name] = len(function.instructions()) + inlined
        total += size[function.name] if function.group_size else 0
        if total > MAX_INSTRUCTIONS:
            message = f"after inlining there would be more than {MAX_INSTRUCTIONS:,} instructions"
            raise ProgramError(function.line, message)


def inline_call(kernel: Function, block: Block, position: int, callee: Function) -> None:
    call = block.instructions[position]
    rest = edit.split_block(kernel, block, position + 1)
    block.instructions.pop()
    variables = [*callee.parameters, *(i.result for i in callee.instructions() if i.result)]
    own = {old: Variable(kernel.fresh(old.name), old.type) for old in dict.fromkeys(variables)}
    values: dict[Value, Value] = {old: new for old, new in own.items()}
    twins = list(edit.copy_blocks(kernel, callee.blocks, prefix=f"{callee.name}.").values())
    for parameter, argument in zip(callee.parameters, call.operands):
        block.instructions.append(edit.copy(own[parameter], argument, call.line))
    block.instructions.append(edit.jump(twins[0], call.line))
    for twin in twins:
        edit.substitute(twin.instructions, values)
        for instruction in twin.instructions:
            instruction.result = instruction.result and own[instruction.result]
        if twin.terminator.op == "ret":
            ret = twin.instructions.pop()
            if call.result:
                ret.op, ret.result = "copy", call.result
                twin.instructions.append(ret)
            twin.instructions.append(edit.jump(rest, ret.line))
