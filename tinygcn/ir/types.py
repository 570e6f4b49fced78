"""Infers each variable's type from what is assigned to it, then checks every instruction."""

from tinygcn.errors import ProgramError, unknown
from tinygcn.ir.data import UNDEF, Constant, Function, Instruction, constant
from tinygcn.ir.opcodes import ATOMICS, OPCODES
from tinygcn.ir.program import Program


def signature(instruction: Instruction, function: Function, program: Program) -> list[str]:
    """The types of an instruction's operands and then of its result, perhaps in terms of `T`."""
    if instruction.op == "call":
        callee = program.functions.get(instruction.callee)
        if callee is None or callee.group_size:
            funcs = [name for name, each in program.functions.items() if not each.group_size]
            raise ProgramError(instruction.line, unknown("func", instruction.callee, funcs))
        return [*(parameter.type for parameter in callee.parameters), callee.return_type]
    if instruction.op == "ret":
        return [*function.return_type.split(), ""]
    opcode = OPCODES[instruction.op]
    if instruction.op in ("phi", "br"):
        return [*opcode.operands * len(instruction.operands), opcode.result]
    return [*opcode.operands, opcode.result]


def choose_t(instruction: Instruction, types: list[str]) -> str:
    """What the operands say `T` is, or "". An integer literal could yet be an f32."""
    for operand, type in zip(instruction.operands, types):
        if type == "T*" and operand.type.endswith("*"):
            return operand.type[:-1]
        if type == "T" and operand.type not in ("", "integer"):
            return operand.type
    return ""


def infer_types(function: Function, program: Program) -> None:
    assignments = [instruction for instruction in function.instructions() if instruction.result]
    users = function.users()
    # `phi [0, a], [x, b]` takes its type from x. Only if that fails does the literal decide.
    for literals_decide in (False, True):
        pending = list(assignments)
        for instruction in pending:  # the list grows
            result = instruction.result
            if result is None or result.type:
                continue
            types = signature(instruction, function, program)
            t = choose_t(instruction, types)
            if not t and (literals_decide or instruction.op == "copy"):
                generic = [each for each, type in zip(instruction.operands, types) if type == "T"]
                t = "i32" if any(each.type == "integer" for each in generic) else ""
            if t or "T" not in types[-1]:
                result.type = types[-1].replace("T", t)
                pending += users[result] if result.type else []
    # A variable that is still without a type is never anything but undef.
    for instruction in function.instructions():
        instruction.operands = [each if each.type else UNDEF for each in instruction.operands]
    for instruction in assignments:
        if instruction.result and not instruction.result.type:
            instruction.result.type = "i32*" if instruction.op == "addr" else "i32"


def check_types(function: Function, program: Program) -> None:
    """Check each instruction against its signature, and give integer literals their types."""
    for instruction in function.instructions():
        op, result, line = instruction.op, instruction.result, instruction.line
        name = instruction.callee or op
        types = signature(instruction, function, program)
        if len(instruction.operands) != len(types) - 1:
            counts = f"{len(types) - 1} operand(s) here, not {len(instruction.operands)}"
            raise ProgramError(line, f"'{name}' takes {counts}")
        if result and not types[-1]:
            raise ProgramError(line, f"'{name}' has no result")
        if not result and types[-1] and op not in ("call", *ATOMICS):
            raise ProgramError(line, f"'{op}' has a result: write 'x = {op} ...'")
        t = choose_t(instruction, types)
        if not t and result and "T" in types[-1]:
            t = result.type.removesuffix("*") if types[-1] == "T*" else result.type
        if op == "copy" and instruction.operands[0].type == "integer":
            t = "i32"
        if t and t not in OPCODES[op].choices:
            raise ProgramError(line, f"'{op}' works on {' or '.join(OPCODES[op].choices)}, not {t}")
        types = [type.replace("T", t or "i32") for type in types]
        for position, (operand, type) in enumerate(zip(instruction.operands, types)):
            if isinstance(operand, Constant) and operand.type == "integer":
                operand = constant(float(operand.bits) if type == "f32" else operand.bits)
                instruction.operands[position] = operand
            if operand.type not in ("", type):
                message = f"'{name}' needs {type} here, but '{operand}' is {operand.type}"
                raise ProgramError(line, message + hint(operand.type, type))
        if result and result.type != types[-1]:
            message = f"'{result}' is {result.type} elsewhere, but is assigned {types[-1]} here"
            raise ProgramError(line, message + hint(result.type, types[-1]))


def hint(one: str, other: str) -> str:
    if {one, other} == {"i32", "f32"}:
        return " (to start an f32 variable write 0.0, not 0; itof and ftoi convert)"
    return ""
