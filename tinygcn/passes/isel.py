"""Chooses a register file for each value, and GCN instructions for each operation.

A wave has two units. The scalar unit computes one result for the wave, in SGPRs; the vector unit
computes one for each lane, in VGPRs. So:

- A uniform i32 or pointer lives in SGPRs, a divergent one in VGPRs.
- There is no scalar float arithmetic, so a sum of floats lives in a VGPR even when uniform.
- A bool is a *lane mask*: an SGPR pair with a bit for each lane. The bits of inactive lanes mean
  nothing, except that a uniform bool is all ones or all zeros.

    before                  after
    a = add n, 1            s_load_dwordx4 %s[0:3], s[4:5], 0
    b = add a, i            s_mul_i32 %s4, s6, 64
    c = lt b, 9             v_add_u32 %v5, vcc, %s4, v0
                            s_add_i32 %s6, %s2, 1
                            v_add_u32 %v7, vcc, %s6, %v5
                            v_cmp_gt_i32 %s[8:9], 9, %v7

A phi becomes copies through a register of its own, written at the end of each predecessor and
read at the top of the block. No edge is split, and phis that swap values need no special care.
SCC and vcc carry a value only within the few instructions selected for one operation.

gcn/builder.py makes the operands legal, and gcn/memory_access.py selects loads and stores.

Expects: structurized kernels, with pointers and division lowered. Leaves: machine IR over virtual
registers, with the pseudo-instructions that end gcn/opcodes.py for branches and masks.
In LLVM: SIISelLowering, SIFixSGPRCopies and PHIElimination. It matches whole trees of operations.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from tinygcn.errors import ProgramError
from tinygcn.gcn.abi import GROUP_ID, KERNARG_POINTER, LOCAL_ID, kernarg_layout, scratch_prologue
from tinygcn.gcn.machine import (
    ALL_LANES,
    EXEC,
    M0,
    VCC,
    MachineBlock,
    MachineKernel,
    Operand,
    Register,
    is_vgpr,
)
from tinygcn.gcn.opcodes import exists
from tinygcn.gcn.target import WAVE_SIZE
from tinygcn.ir.calls import lds_layout
from tinygcn.ir.data import UNDEF, Block, Constant, Function, Instruction, Value
from tinygcn.ir.edit import alloca_size
from tinygcn.ir.opcodes import ACCESSES
from tinygcn.ir.program import Program
from tinygcn.numeric import SIGN
from tinygcn.passes.isel_builder import MachineBuilder, halves
from tinygcn.passes.isel_memory import select_access

# For each operation: its scalar opcode, if there is one, and its vector opcode.
ARITHMETIC = {
    "add": ("s_add_i32", "v_add_u32"),
    "sub": ("s_sub_i32", "v_sub_u32"),
    "mul": ("s_mul_i32", "v_mul_lo_u32"),
    "umulh": ("s_mul_hi_u32", "v_mul_hi_u32"),
    "min": ("s_min_i32", "v_min_i32"),
    "umin": ("s_min_u32", "v_min_u32"),
    "max": ("s_max_i32", "v_max_i32"),
    "shl": ("s_lshl_b32", "v_lshlrev_b32"),
    "lshr": ("s_lshr_b32", "v_lshrrev_b32"),
    "ashr": ("s_ashr_i32", "v_ashrrev_i32"),
    "and": ("s_and_b32", "v_and_b32"),
    "or": ("s_or_b32", "v_or_b32"),
    "xor": ("s_xor_b32", "v_xor_b32"),
    "not": ("s_not_b32", "v_not_b32"),
    "dot4": ("", "v_dot4_i32_i8"),
    "fadd": ("", "v_add_f32"),
    "fsub": ("", "v_sub_f32"),
    "fmul": ("", "v_mul_f32"),
    "fma": ("", "v_fma_f32"),
    "fmin": ("", "v_min_f32"),
    "fmax": ("", "v_max_f32"),
    "froot": ("", "v_sqrt_f32"),
    "fexp2": ("", "v_exp_f32"),
    "flog2": ("", "v_log_f32"),
    "fmantissa": ("", "v_frexp_mant_f32"),
    "fexponent": ("", "v_frexp_exp_i32_f32"),
    "fscale": ("", "v_ldexp_f32"),
    "frcp": ("", "v_rcp_f32"),
    "itof": ("", "v_cvt_f32_i32"),
    "utof": ("", "v_cvt_f32_u32"),
    "ftoi": ("", "v_cvt_i32_f32"),
    "ftou": ("", "v_cvt_u32_f32"),
}
COMPARES = {test: f"{test}_i32" for test in ("eq", "ne", "lt", "le", "gt", "ge")}
COMPARES |= {f"u{test}": f"{test}_u32" for test in ("lt", "le", "gt", "ge")}
COMPARES |= {f"f{test}": f"{test}_f32" for test in ("eq", "lt", "le", "gt", "ge")}
COMPARES["fne"] = "neq_f32"  # true on a NaN


@dataclass
class Selection:
    builder: MachineBuilder
    operands: dict[Value, Operand] = field(default_factory=dict)  # where each value lives
    carriers: dict[Instruction, Register] = field(default_factory=dict)  # for each phi
    deferred: dict[Value, Instruction] = field(default_factory=dict)  # tests made at their use

    def operand(self, value: Value) -> Operand:
        if isinstance(value, Constant):
            return ALL_LANES if value.type == "bool" and value.bits else value.bits
        return self.operands[value]


Pattern = Callable[[Selection, Instruction], bool]  # a student's: did it select this one?


def isel(program: Program, patterns: Sequence[Pattern] = ()) -> None:
    for function in program.kernels:
        program.machine[function.name] = select_kernel(function, program, patterns)
        function.blocks = []


def select_kernel(
    function: Function, program: Program, patterns: Sequence[Pattern]
) -> MachineKernel:
    kernel = MachineKernel(function.name, program.target, function.group_size, line=function.line)
    kernel.max_vgprs, kernel.max_sgprs = program.max_vgprs, program.max_sgprs
    kernel.blocks = [MachineBlock(block.name) for block in function.blocks]
    builder = MachineBuilder(kernel, kernel.blocks[0])
    state = Selection(builder, deferred=find_deferred_tests(function))
    place_arrays(state, function, program)
    load_arguments(state, function)
    nested: dict[str, list[Block]] = defaultdict(list)
    for block in function.blocks:
        nested[block.marks.get("parent", "")].append(block)
        for phi in block.phis:
            state.carriers[phi] = new_carrier(kernel, phi)
    for block, machine_block in zip(function.blocks, kernel.blocks):
        builder.block = machine_block
        for instruction in block.instructions[:-1]:
            builder.line, builder.name = instruction.line, str(instruction.result or "")
            is_done = instruction.op == "alloca" or instruction.result in state.deferred
            if not is_done and not any(pattern(state, instruction) for pattern in patterns):
                select(state, instruction)
        feed_phis(state, block, nested[block.name])
        select_branch(state, block)
    return kernel


def place_arrays(state: Selection, function: Function, program: Program) -> None:
    """LDS and private arrays have constant addresses."""
    kernel, layout = state.builder.kernel, lds_layout(function, program)
    state.operands.update({array: place.start for array, place in layout.items()})
    lds_bytes = max((place.stop for place in layout.values()), default=0)
    kernel.descriptor["group_segment_fixed_size"] = lds_bytes
    frame = 0
    for array, instruction in function.definitions().items():
        if instruction.op == "alloca":
            state.operands[array] = frame
            frame += 4 * alloca_size(instruction)
    kernel.descriptor["private_segment_fixed_size"] = frame
    state.builder.block.instructions += scratch_prologue() if frame else []


def load_arguments(state: Selection, function: Function) -> None:
    """Load the kernarg segment in few pieces. Each parameter is then a slice of one of them."""
    builder = state.builder
    places, size = kernarg_layout([parameter.type for parameter in function.parameters])
    pieces = []
    for start in range(0, size, 32):  # the segment is padded to 16 bytes, so we may read that far
        dwords = next(n for n in (1, 2, 4, 8) if 4 * n >= min(size - start, 32))
        pieces.append(builder.kernel.new_register("s", dwords))
        op = f"s_load_dwordx{dwords}" if dwords > 1 else "s_load_dword"
        builder.emit(op, pieces[-1], KERNARG_POINTER, start)
    for parameter, place in zip(function.parameters, places):
        piece = pieces[place.start // 32]
        state.operands[parameter] = piece.part(place.start % 32 // 4, len(place) // 4)


def find_deferred_tests(function: Function) -> dict[Value, Instruction]:
    """The tests that need no mask, as each user can redo them straight into SCC or vcc."""
    uses: dict[Value, list[tuple[Block, bool]]] = defaultdict(list)
    for block in function.blocks:
        for user in block.instructions:
            for position, operand in enumerate(user.operands):
                uses[operand].append((block, position == 0 and user.op in ("br", "select")))
    deferred: dict[Value, Instruction] = {}
    for block in function.blocks:
        for test in block.instructions:
            if test.result and (test.op in COMPARES or test.op == "any"):
                is_integer = test.op in COMPARES and not test.op.startswith("f")
                is_scalar = is_integer and "divergent" not in test.marks  # cheap to do anywhere
                as_conditions = all(as_condition for _, as_condition in uses[test.result])
                if uses[test.result] == [(block, True)] or (is_scalar and as_conditions):
                    deferred[test.result] = test
    return deferred


def select(state: Selection, instruction: Instruction) -> None:
    result = select_operation(state, instruction)
    if variable := instruction.result:
        if "divergent" not in instruction.marks and variable.type == "i32":
            result = state.builder.in_sgpr(result)  # only the vector unit could compute it
        state.operands[variable] = result


def select_operation(state: Selection, instruction: Instruction) -> Operand:
    """Emit the instructions for one operation, and return where its result is."""
    op, builder, uniform = instruction.op, state.builder, "divergent" not in instruction.marks
    if op == "phi":
        carrier = state.carriers[instruction]
        return builder.copy(builder.kernel.new_register(carrier.file, carrier.size), carrier)
    if op == "select":
        return select_choice(state, instruction)
    if op in COMPARES or op == "any":
        return emit_test(state, instruction, builder.kernel.new_register("s", 2), as_mask=True)
    sources = [state.operand(operand) for operand in instruction.operands]
    if op in ACCESSES:
        space = (
            "scalar" if uniform and "scalar" in instruction.marks else instruction.marks["space"]
        )
        has_result, offset = instruction.result is not None, instruction.offset or 0
        return select_access(builder, op, space, sources, offset, has_result)
    if instruction.result and instruction.result.type == "bool":
        return builder.compute(f"s_{op}_b64", *sources)
    if op in ("fneg", "fabs"):  # these only touch the sign bit
        op, sources = ("xor", [SIGN, *sources]) if op == "fneg" else ("and", [SIGN - 1, *sources])
    if op in ARITHMETIC:
        scalar_op, vector_op = ARITHMETIC[op]
        if uniform and exists(scalar_op, builder.kernel.target) and not any(map(is_vgpr, sources)):
            return builder.compute(scalar_op, *sources)
        return builder.compute(vector_op, *(sources[::-1] if "rev_" in vector_op else sources))
    return select_special(builder, op, sources)


def select_special(builder: MachineBuilder, op: str, sources: list[Operand]) -> Operand:
    """Ids, and the operations that involve the whole wave or group."""
    match op:
        case "local_id":
            return LOCAL_ID
        case "lane_id":
            return builder.compute("v_and_b32", WAVE_SIZE - 1, LOCAL_ID)
        case "group_id":
            return GROUP_ID
        case "global_id":
            first = builder.compute("s_mul_i32", GROUP_ID, builder.kernel.group_size)
            return builder.compute("v_add_u32", first, LOCAL_ID)
        case "group_size":
            return builder.kernel.group_size
        case "wave_size":
            return WAVE_SIZE
        case "readfirstlane":
            return builder.in_sgpr(sources[0])
        case "count_lanes":
            return builder.compute(
                "s_bcnt1_i32_b64", builder.compute("s_and_b64", sources[0], EXEC)
            )
        case "count_below":
            low, high = builder.copy(builder.kernel.new_register("s", 2), sources[0]).parts()
            below = builder.compute("v_mbcnt_lo_u32_b32", low, 0)
            return builder.compute("v_mbcnt_hi_u32_b32", high, below)
        case "shuffle":
            address = builder.compute("v_lshlrev_b32", 2, sources[1])
            return builder.compute("ds_bpermute_b32", address, builder.in_vgpr(sources[0]))
        case "barrier":
            builder.emit("s_barrier")
        case "sendmsg":
            builder.emit("s_mov_b32", M0, builder.in_sgpr(sources[0]))
            builder.emit("s_sendmsg", "sendmsg(MSG_INTERRUPT)")
        case "lds_address" | "i32_at" | "f32_at":  # only the type changes
            return halves(sources[0])[0]
        case _:
            raise ProgramError(builder.line, f"isel has no instruction for '{op}'")
    return 0


def emit_test(state: Selection, test: Instruction, mask: Register, as_mask: bool) -> Register:
    """Make a test. A divergent one goes to `mask`; a uniform one to SCC, unless `as_mask`."""
    builder, sources = state.builder, [state.operand(operand) for operand in test.operands]
    if test.op == "any":
        builder.emit("s_and_b64", VCC, sources[0], EXEC)  # SCC: is an active lane's bit set?
    elif "divergent" in test.marks:
        builder.emit_legal(f"v_cmp_{COMPARES[test.op]}", [mask], sources)
        return mask
    elif COMPARES[test.op].endswith("f32") or any(map(is_vgpr, sources)):
        builder.emit_legal(f"v_cmp_{COMPARES[test.op]}", [VCC], sources)
        builder.emit("s_cmp_lg_u64", VCC, 0)
    else:
        builder.emit_legal(f"s_cmp_{COMPARES[test.op]}".replace("_ne_", "_lg_"), [], sources)
    if as_mask:
        builder.emit("s_cselect_b64", mask, ALL_LANES, 0)
    return mask


def emit_condition(state: Selection, condition: Value, as_mask: bool) -> Operand:
    """Return a condition's mask if `as_mask`. If not, it is uniform: put it in SCC."""
    if test := state.deferred.get(condition):
        at_test = replace(state.builder, line=test.line, name=str(condition))
        return emit_test(replace(state, builder=at_test), test, VCC, as_mask)
    mask = state.operand(condition)
    if not as_mask:
        state.builder.emit("s_cmp_lg_u64", mask, 0)
    return state.builder.copy(VCC, mask) if as_mask and isinstance(mask, int) else mask


def select_choice(state: Selection, instruction: Instruction) -> Operand:
    assert instruction.result
    builder, type = state.builder, instruction.result.type
    yes, no = (state.operand(operand) for operand in instruction.operands[1:])
    scalar = "divergent" not in instruction.marks and not is_vgpr(yes) and not is_vgpr(no)
    mask = emit_condition(state, instruction.operands[0], as_mask=not scalar)
    if type == "bool" and scalar:
        return builder.compute("s_cselect_b64", yes, no)
    if type == "bool":
        chosen = builder.compute("s_and_b64", yes, mask), builder.compute("s_andn2_b64", no, mask)
        return builder.compute("s_or_b64", *chosen)
    result = builder.kernel.new_register("s" if scalar else "v", 2 if "*" in type else 1)
    for part, yes_part, no_part in zip(result.parts(), halves(yes), halves(no)):
        if scalar:
            builder.emit_legal("s_cselect_b32", [part], [yes_part, no_part])
        else:
            builder.emit_legal("v_cndmask_b32", [part], [no_part, yes_part, mask])
    return result


def new_carrier(kernel: MachineKernel, phi: Instruction) -> Register:
    assert phi.result
    type = phi.result.type
    # A uniform value must be right in every lane, so one that is undef in some needs an SGPR.
    scalar = "divergent" not in phi.marks and (type != "f32" or UNDEF in phi.operands)
    size = 1 if type in ("i32", "f32") else 2
    return kernel.new_register("s" if scalar or type == "bool" else "v", size)


def feed_phis(state: Selection, block: Block, nested: list[Block]) -> None:
    """Write the carriers of the successors' phis, while exec still holds this block's lanes."""
    builder = state.builder
    # The wave can reach a block by a way that no lane takes, and so past every write of an SGPR
    # carrier. `implicit_def` starts its live range here, in the parent; it costs no instruction.
    for child in nested:
        for phi in child.phis:
            may_be_unset = "waits" in child.marks or is_merged(phi) or UNDEF in phi.operands
            if may_be_unset and state.carriers[phi].file == "s":
                builder.emit("implicit_def", state.carriers[phi])
    for successor in block.successors:
        for phi in successor.phis:
            builder.line, builder.name = phi.line, str(phi.result)
            carrier, value = state.carriers[phi], phi.operands[phi.labels.index(block)]
            if value == UNDEF:
                if carrier.file == "v":  # an SGPR must keep what other lanes have put there
                    builder.emit("implicit_def", carrier)
            elif is_merged(phi) and successor.marks["parent"] != block.name:
                builder.emit("merge_mask", carrier, carrier, state.operand(value))
            else:
                builder.copy(carrier, state.operand(value))


def is_merged(phi: Instruction) -> bool:
    """Is it a mask to which lanes add their bits at different times?"""
    return phi.result is not None and phi.result.type == "bool" and "divergent" in phi.marks


def select_branch(state: Selection, block: Block) -> None:
    builder, branch = state.builder, block.terminator
    builder.line, builder.name = branch.line, ""
    targets = [target.name for target in block.successors]
    if len(targets) < 2:
        builder.emit("jump" if targets else "s_endpgm", *targets)
    elif "divergent" in branch.marks:
        builder.emit("branch_lanes", emit_condition(state, branch.operands[0], True), *targets)
    else:
        emit_condition(state, branch.operands[0], as_mask=False)
        builder.emit("branch_scc", *targets)
    marks = {"lanes": " ".join(targets), **block.marks, **branch.marks}
    builder.block.marks = {key: marks[key] for key in marks if key not in ("depth", "divergent")}
