"""Lets a func find its LDS array through a slot, so that only its callers pay for the array.

If LDS is laid out before inlining, an array that a func names needs the same address in every
kernel. After this pass the func names only a four-byte slot, which holds the array's address.
Each kernel that can reach the func owns the array. Its first lane fills the slot, before a barrier.

    before                  after
    lds big: i32[9000]      ...
    func put(x: i32) {        big.address = load big.slot[0]
      store big[x], x         big.1 = i32_at big.address
      ret                     store big.1[x], x
    }                       ...
    kernel k() {              big.address = lds_address big
      i = local_id            store big.slot[0], big.address
      call put(i)           ...
      ret
    }

That needs a branch in the kernel's first block, where every `alloca` must stay. So the block is
split after the last of them, once they are gathered ahead of whatever stood between.

Expects: a program before lower_lds. Leaves: funcs that name only slots; not SSA form.
In LLVM: AMDGPUReplaceLDSUseWithPointer. Today LLVM uses a lookup table instead.
"""

from tinygcn.ir.calls import arrays_used, reached_from
from tinygcn.ir.data import Function, Instruction, LdsArray, constant
from tinygcn.ir.edit import Builder, gather_allocas, jump, new_block, split_block, substitute
from tinygcn.ir.program import Program


def lds_pointers(program: Program) -> None:
    funcs = [function for function in program.functions.values() if not function.group_size]
    slots = {}
    for array in arrays_used(funcs):
        name = f"{array}.slot"
        while name in program.arrays or any(name in f.names for f in program.functions.values()):
            name += "_"
        slots[array] = program.arrays[name] = LdsArray(name, "i32*", 1, array.line)
        for function in program.functions.values():
            function.fresh(name)
    for kernel in program.kernels:
        if arrays := arrays_used(reached_from([kernel], program)[1:]):
            fill_slots(kernel, {array: slots[array] for array in arrays})
    for func in funcs:
        for array in arrays_used([func]):
            builder = Builder(func, func.blocks[0].instructions[0])
            address = builder.emit("load", slots[array], 0, name=f"{array}.address")
            pointer = builder.emit(f"{array.type[:-1]}_at", address, name=array.name)
            substitute(func.instructions(), {array: pointer})
            func.blocks[0].instructions[:0] = builder.instructions


def fill_slots(kernel: Function, slots: dict[LdsArray, LdsArray]) -> None:
    entry, line = kernel.blocks[0], kernel.line
    rest = split_block(kernel, entry, gather_allocas(kernel))
    rest.instructions.insert(0, Instruction("barrier", line=line))
    builder = Builder(kernel, rest.instructions[0])
    for array, slot in slots.items():
        address = builder.emit("lds_address", array, name=f"{array}.address")
        store = Instruction("store", None, [slot, constant(0), address], line=line)
        builder.instructions.append(store)
    fill = new_block(kernel, "fill_slots", [*builder.instructions, jump(rest, line)])
    builder.instructions = entry.instructions
    is_first = builder.emit("eq", builder.emit("local_id", name="me"), 0, name="is_first")
    entry.instructions.append(Instruction("br", None, [is_first], [fill, rest], line))
