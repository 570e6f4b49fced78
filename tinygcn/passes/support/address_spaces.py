"""Finds which memory each access touches: global, LDS or private.

The three are reached by different instructions, with addresses of different sizes, yet a pointer
has only an element type. So we follow each pointer back to its array.

    before                  after
    a = alloca i32[4]       a = alloca i32[4]
    p = addr out[i]         p = addr out[i]
    x = load a[n]           x = load a[n]  !space(private)
    store p[0], x           store p[0], x  !space(global)

Expects: kernels in SSA form, without calls. Leaves: a `space` mark on each access.
In LLVM: InferAddressSpaces. Where it fails, LLVM uses flat addresses, which the hardware sorts
out at run time; we report an error.
"""

from tinygcn.errors import ProgramError
from tinygcn.ir.calls import arrays_used
from tinygcn.ir.data import Function, Value
from tinygcn.ir.edit import alloca_size
from tinygcn.ir.opcodes import ACCESSES, ATOMICS

MAX_PRIVATE_BYTES = 65536  # half of a lane's scratch memory; the rest is for spills


def address_spaces(kernel: Function) -> None:
    space = pointer_spaces(kernel)
    for instruction in kernel.instructions():
        if instruction.op in ACCESSES:
            instruction.marks["space"] = space.get(instruction.operands[0], "global")  # or undef
            if instruction.op in ATOMICS and instruction.marks["space"] == "private":
                raise ProgramError(instruction.line, "an atomic needs global or LDS memory")


def pointer_spaces(kernel: Function) -> dict[Value, str]:
    space: dict[Value, str] = dict.fromkeys(kernel.parameters, "global")
    space |= dict.fromkeys(arrays_used([kernel]), "lds")
    private_bytes = 0
    for result, instruction in kernel.definitions().items():
        if instruction.op == "alloca":
            space[result] = "private"
            private_bytes += alloca_size(instruction) * 4
            if private_bytes > MAX_PRIVATE_BYTES:
                message = f"a lane's private arrays must fit in {MAX_PRIVATE_BYTES // 1024} KiB"
                raise ProgramError(instruction.line, message)
        elif instruction.op in ("i32_at", "f32_at"):
            space[result] = "lds"
    users = kernel.users()
    pointers = [value for value in space if value.type.endswith("*")]
    for pointer in pointers:  # the list grows
        for user in users[pointer]:
            if not user.result or not user.result.type.endswith("*"):
                continue
            if user.result not in space:
                space[user.result] = space[pointer]
                pointers.append(user.result)
            elif space[user.result] != space[pointer]:
                both = f"{space[user.result]} or {space[pointer]}"
                raise ProgramError(user.line, f"'{user.result}' could point to {both} memory")
    return space
