"""Writes a program as LLVM IR, so that LLVM can give a second opinion on it."""

import struct

from tinygcn.errors import UsageError
from tinygcn.ir.data import UNDEF, Constant, Function, Instruction, LdsArray, Value
from tinygcn.ir.opcodes import ACCESSES
from tinygcn.ir.program import Program
from tinygcn.passes.support.address_spaces import pointer_spaces
from tinygcn.tools.ordering import facts_after

TYPES = {"i32": "i32", "f32": "float", "bool": "i1", "": "i32"}
POINTERS = {"global": "ptr addrspace(1)", "lds": "ptr addrspace(3)", "private": "ptr addrspace(5)"}
SAME_NAME = ("add", "sub", "mul", "udiv", "urem", "and", "or", "xor", "fadd", "fsub", "fmul")
ATOMIC = 'syncscope("agent") monotonic, !amdgpu.no.fine.grained.memory !1'
# For each opcode, LLVM instructions with `;` between them. The last gives the result, and the k-th
# of the others is {t}k. The operands are {0}, {1} and {2}; {T} is the type that the opcode is for.
TEMPLATES = {
    **{op: op + " {T} {0}, {1}" for op in SAME_NAME},
    **{op: "and i32 {1}, 31; " + op + " i32 {0}, {t}0" for op in ("shl", "lshr", "ashr")},
    **{op: f"icmp {op} i32 {{0}}, {{1}}" for op in ("eq", "ne", "ult", "ule", "ugt", "uge")},
    **{op: f"icmp s{op} i32 {{0}}, {{1}}" for op in ("lt", "le", "gt", "ge")},
    **{f"f{op}": f"fcmp o{op} float {{0}}, {{1}}" for op in ("eq", "lt", "le", "gt", "ge")},
    "fne": "fcmp une float {0}, {1}",
    # To LLVM, the most negative number divided by -1 is undefined.
    "sdiv": "icmp eq i32 {1}, -1; select i1 {t}0, i32 1, i32 {1}; sdiv i32 {0}, {t}1;"
    "sub i32 0, {t}2; select i1 {t}0, i32 {t}3, i32 {t}2",
    "srem": "icmp eq i32 {1}, -1; select i1 {t}0, i32 1, i32 {1}; srem i32 {0}, {t}1",
    "min": "call i32 @llvm.smin.i32(i32 {0}, i32 {1})",
    "umin": "call i32 @llvm.umin.i32(i32 {0}, i32 {1})",
    "max": "call i32 @llvm.smax.i32(i32 {0}, i32 {1})",
    "not": "xor {T} {0}, -1",
    "fma": "call float @llvm.fma.f32(float {0}, float {1}, float {2})",
    "fmin": "call float @llvm.minnum.f32(float {0}, float {1})",
    "fmax": "call float @llvm.maxnum.f32(float {0}, float {1})",
    "fneg": "fneg float {0}",
    "fabs": "call float @llvm.fabs.f32(float {0})",
    "fsqrt": "call float @llvm.amdgcn.sqrt.f32(float {0})",
    "frcp": "call float @llvm.amdgcn.rcp.f32(float {0})",
    "fdiv": "call float @llvm.amdgcn.rcp.f32(float {1}); fmul float {0}, {t}0",
    "itof": "sitofp i32 {0} to float",
    "utof": "uitofp i32 {0} to float",
    "ftoi": "call i32 @llvm.fptosi.sat.i32.f32(float {0})",
    "ftou": "call i32 @llvm.fptoui.sat.i32.f32(float {0})",
    "umulh": "zext i32 {0} to i64; zext i32 {1} to i64; mul i64 {t}0, {t}1; lshr i64 {t}2, 32;"
    "trunc i64 {t}3 to i32",
    "dot4": "call i32 @llvm.amdgcn.sdot4(i32 {0}, i32 {1}, i32 {2}, i1 false)",
    "select": "select i1 {0}, {T} {1}, {T} {2}",
    "local_id": "call i32 @llvm.amdgcn.workitem.id.x()",
    "lane_id": "call i32 @llvm.amdgcn.workitem.id.x(); and i32 {t}0, 63",
    "group_id": "call i32 @llvm.amdgcn.workgroup.id.x()",
    "global_id": "call i32 @llvm.amdgcn.workgroup.id.x(); mul i32 {t}0, {size};"
    "call i32 @llvm.amdgcn.workitem.id.x(); add i32 {t}1, {t}2",
    "group_size": "add i32 0, {size}",
    "wave_size": "add i32 0, 64",
    "alloca": "alloca [{0} x i32], align 4, addrspace(5)",
    "addr": "getelementptr i32, {T} {0}, i32 {1}",
    "lds_address": "ptrtoint {P} {0} to i32",
    **dict.fromkeys(("i32_at", "f32_at"), "inttoptr i32 {0} to {T}"),
    "load": "load {T}, {P} {t}1, align 4",
    "store": "store {T} {2}, {P} {t}1, align 4",
    **{
        f"atomic_{op}": f"atomicrmw {op} {{P}} {{t}}1, i32 {{2}} {ATOMIC}"
        for op in ("add", "min", "max")
    },
    "barrier": 'fence syncscope("workgroup") release; call void @llvm.amdgcn.s.barrier();'
    'fence syncscope("workgroup") acquire',
    "readfirstlane": "call {T} @llvm.amdgcn.readfirstlane({T} {0})",
    "any": "call i64 @llvm.amdgcn.ballot.i64(i1 {0}); icmp ne i64 {t}0, 0",
    "shuffle": "shl i32 {1}, 2; bitcast {T} {0} to i32;"
    "call i32 @llvm.amdgcn.ds.bpermute(i32 {t}0, i32 {t}1); bitcast i32 {t}2 to {T}",
    "sendmsg": "call i32 @llvm.amdgcn.readfirstlane(i32 {0});"
    "call void @llvm.amdgcn.s.sendmsg(i32 1, i32 {t}0)",
    "ret": "ret void",
}
ADDRESS = "getelementptr {unit}, {P} {0}, i32 {1}; getelementptr i8, {P} {t}0, i32 {offset};"
UNUSED_INPUTS = (
    "dispatch-ptr queue-ptr dispatch-id implicitarg-ptr flat-scratch-init lds-kernel-id "
    "workgroup-id-y workgroup-id-z cluster-id-y cluster-id-z workitem-id-y workitem-id-z"
)


def llvm_ir(program: Program) -> str:
    if program.machine or not {"ssa", "address_spaces"} <= facts_after(program.history):
        raise UsageError("--emit llvm needs a stage after address_spaces and before isel")
    lines = ['target triple = "amdgcn-amd-amdhsa"', ""]
    for array in program.arrays.values():
        shape = f"[{array.size} x i32]"
        lines.append(f"{value_text(array)} = internal addrspace(3) global {shape} poison, align 4")
    for kernel in program.kernels:
        spaces = pointer_spaces(kernel)
        lines += ["", header(kernel, spaces)]
        for block in kernel.blocks:
            lines.append(f"{block.name}$:")  # to LLVM, labels and values share one name space
            for instruction in block.instructions:
                lines += translate(instruction, kernel, spaces, serial=len(lines))
        lines.append("}")
    version = '!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}'
    return "\n".join([*lines, "", "!llvm.module.flags = !{!0}", version, "!1 = !{}", ""])


def header(kernel: Function, spaces: dict[Value, str]) -> str:
    size, target = kernel.group_size, kernel.target
    declared = [
        f"{type_text(p, spaces)}{' noalias' * ('*' in p.type)} %{p}" for p in kernel.parameters
    ]
    words = [f"define amdgpu_kernel void @{kernel.name}({', '.join(declared)})"]
    words += [f'"target-cpu"="{target.name}"', f'"amdgpu-flat-work-group-size"="{size},{size}"']
    words += ['"target-features"="-xnack"'] if target.generation == 9 else []
    return " ".join([*words, *(f'"amdgpu-no-{name}"' for name in UNUSED_INPUTS.split()), "{"])


def type_text(value: Value, spaces: dict[Value, str]) -> str:
    return POINTERS[spaces.get(value, "global")] if "*" in value.type else TYPES[value.type]


def value_text(value: Value) -> str:
    if isinstance(value, Constant) and value.type == "f32":  # LLVM writes the double's bits
        return "0x" + struct.pack(">d", value.value).hex().upper()
    if isinstance(value, LdsArray):
        return f'@"lds {value}"'
    return str(value) if isinstance(value, Constant) else f"%{value}"


def translate(
    instruction: Instruction, kernel: Function, spaces: dict[Value, str], serial: int
) -> list[str]:
    op, values = instruction.op, [value_text(operand) for operand in instruction.operands]
    labels = [f"%{block.name}$" for block in instruction.labels]
    type = type_text(instruction.result or [UNDEF, *instruction.operands][-1], spaces)
    if op == "br":
        targets = [f"label {each}" for each in labels]
        template = "br " + ", ".join(["i1 {0}"] * len(values) + targets)
    elif op == "phi":
        template = "phi {T} " + ", ".join(map("[{}, {}]".format, values, labels))
    else:
        template = (ADDRESS if op in ACCESSES else "") + TEMPLATES[op]
    steps = template.format(
        *values,
        T=type,
        P=POINTERS[instruction.marks.get("space", "lds")],
        t=f"%t{serial}$.",
        size=kernel.group_size,
        unit="i32" if instruction.offset is None else "i8",
        offset=instruction.offset or 0,
    ).split(";")
    names = [f"%t{serial}$.{k}" for k in range(len(steps))]
    names[-1] = f"%{instruction.result}" if instruction.result else names[-1]
    is_void = ("store", "fence", "call void", "br", "ret")
    named = zip(names, map(str.strip, steps))
    return [f"  {s}" if s.startswith(is_void) else f"  {name} = {s}" for name, s in named]
