"""Reads IR text by recursive descent. examples/language.md describes the language."""

from tinygcn.errors import ProgramError, unknown
from tinygcn.gcn.target import TARGETS, Target
from tinygcn.ir.data import (
    UNDEF,
    Block,
    Constant,
    Function,
    Instruction,
    LdsArray,
    Value,
    Variable,
    constant,
)
from tinygcn.ir.opcodes import ACCESSES, IDS, NUMBERS, OPCODES, QUERIES
from tinygcn.ir.program import Argument, Launch, Program
from tinygcn.ir.tokens import END_OF_FILE, END_OF_LINE, Tokens, is_name

WORDS = {"true": constant(True), "false": constant(False), "undef": UNDEF}
RESERVED = (*IDS, *QUERIES, *WORDS)
FORMS = {"[": "'x = load p[i]' or 'store p[i], x'", "(": "'call f(x)'", "+": "'add a, b'"}
MAX_ELEMENTS = 2**28 - 1


def parse(lines: list[str], target: Target) -> Program:
    """The program as written. Its names are not yet resolved, nor its types inferred."""
    tokens, program = Tokens(lines), Program(target)
    if tokens.accept("stage"):
        program.target = TARGETS[tokens.expect(*TARGETS)]
        tokens.expect("after")
        while not tokens.accept(END_OF_LINE):
            program.history.append(tokens.name("the name of a pass"))
    while tokens.peek() != END_OF_FILE:
        line, keyword = tokens.line, tokens.expect("kernel", "func", "lds", "launch")
        name = tokens.name(f"a name after '{keyword}'")
        if keyword == "launch":
            program.launches.append(parse_launch(tokens, name))
        elif name in (program.arrays if keyword == "lds" else program.functions):
            raise ProgramError(line, f"'{name}' is defined twice")
        elif keyword == "lds":
            tokens.expect(":")
            program.arrays[name] = LdsArray(unreserved(name, line), *parse_array(tokens), line)
        else:
            program.functions[name] = Function(name, program.target, line)
            parse_function(tokens, program.functions[name], keyword, bool(program.history))
        tokens.accept(END_OF_LINE)
    return program


def unreserved(name: str, line: int) -> str:
    if name in RESERVED:
        raise ProgramError(line, f"'{name}' is a reserved word")
    return name


def parse_array(tokens: Tokens) -> tuple[str, int]:
    type = tokens.expect(*NUMBERS) + "*"
    tokens.expect("[")
    size = tokens.count("an array's size", 1, MAX_ELEMENTS)
    tokens.expect("]")
    return type, size


def parse_type(tokens: Tokens) -> str:
    type = tokens.expect(*NUMBERS, "bool")
    return type + "*" if type != "bool" and tokens.accept("*") else type


def parse_function(tokens: Tokens, function: Function, keyword: str, printed: bool) -> None:
    for _ in tokens.items("(", ")"):
        name = unreserved(tokens.name("a parameter's name"), tokens.line)
        tokens.expect(":")
        function.parameters.append(Variable(name, parse_type(tokens)))
    if keyword == "kernel":
        has_size = tokens.accept("group")
        function.group_size = tokens.count("the group size", 1, 256) if has_size else 64
    elif tokens.accept("->"):
        function.return_type = parse_type(tokens)
    function.marks = tokens.marks() if printed else {}
    tokens.accept(END_OF_LINE)
    if printed and tokens.peek() != "{":
        return  # a declaration
    tokens.expect("{")
    tokens.accept(END_OF_LINE)
    while not tokens.accept("}"):
        if tokens.peek(1) == ":":
            function.blocks.append(Block(tokens.name("a label"), line=tokens.line))
            tokens.expect(":")
            function.blocks[-1].marks = tokens.marks() if printed else {}
            tokens.accept(END_OF_LINE)
            continue
        if not function.blocks:
            function.blocks.append(Block("", line=tokens.line))
        instruction = parse_instruction(tokens)
        instruction.marks = tokens.marks() if printed else {}
        function.blocks[-1].instructions.append(instruction)
        if tokens.peek() != "}":
            tokens.expect(END_OF_LINE)
    if not function.blocks:
        raise ProgramError(function.line, f"'{function.name}' is empty: it needs at least 'ret'")


def ends_instruction(token: str) -> bool:
    return token in (END_OF_LINE, "}") or token.startswith("!")


def parse_instruction(tokens: Tokens) -> Instruction:
    instruction = Instruction("copy", line=tokens.line)
    operands = instruction.operands
    if tokens.peek(1) == "=":
        instruction.result = Variable(unreserved(tokens.name("a variable"), tokens.line))
        tokens.expect("=")
        if ends_instruction(tokens.peek(1)) and tokens.peek() not in IDS + QUERIES:
            operands.append(parse_value(tokens))
            return instruction
    instruction.op = op = tokens.name("an instruction, such as 'add a, b', or '}'")
    if op not in OPCODES and tokens.peek() in FORMS:
        raise ProgramError(tokens.line, f"expected an instruction, such as {FORMS[tokens.peek()]}")
    if op in ("kernel", "func", "lds", "launch"):
        raise ProgramError(tokens.line, f"expected '}}' to end the function before this '{op}'")
    if op not in OPCODES or op == "copy":
        raise ProgramError(tokens.line, unknown("instruction", op, OPCODES))
    if op == "br":
        if tokens.peek(1) == ",":
            operands.append(parse_value(tokens))
            tokens.expect(",")
            instruction.labels.append(Block(tokens.name("a label")))
            tokens.expect(",")
        instruction.labels.append(Block(tokens.name("a label")))
    elif op == "call":
        instruction.callee = tokens.name("a func's name")
        operands += [parse_value(tokens) for _ in tokens.items("(", ")")]
    elif op == "alloca":
        type, size = parse_array(tokens)
        operands.append(constant(size))
        instruction.result = instruction.result and Variable(instruction.result.name, type)
    elif not ends_instruction(tokens.peek()):
        parse_operand(tokens, instruction)
        while tokens.accept(","):
            parse_operand(tokens, instruction)
    return instruction


def parse_operand(tokens: Tokens, instruction: Instruction) -> None:
    if instruction.op == "phi":
        tokens.expect("[")
        instruction.operands.append(parse_value(tokens))
        tokens.expect(",")
        instruction.labels.append(Block(tokens.name("a label")))
        tokens.expect("]")
        return
    instruction.operands.append(parse_value(tokens))
    if instruction.op in (*ACCESSES, "addr") and len(instruction.operands) == 1:
        tokens.expect("[")
        instruction.operands.append(parse_value(tokens))
        if instruction.op != "addr" and tokens.peek() in ("+", "bytes"):
            instruction.offset = tokens.count("an offset", 0, 2**30) if tokens.accept("+") else 0
            tokens.expect("bytes")
        tokens.expect("]")


def parse_value(tokens: Tokens) -> Value:
    token = tokens.peek()
    if token in WORDS:
        return WORDS[tokens.take()]
    if token in RESERVED:
        raise ProgramError(tokens.line, f"'{token}' is an instruction: write 'x = {token}' first")
    if is_name(token):
        return Variable(tokens.name("a variable"))
    number = tokens.number("a variable or a literal")
    # An integer keeps its sign and size until we know whether it is used as an i32 or an f32.
    return Constant("integer", number) if isinstance(number, int) else constant(number)


def parse_launch(tokens: Tokens, kernel: str) -> Launch:
    launch = Launch(kernel, 1, [], tokens.line)
    if tokens.accept("groups"):
        launch.groups = tokens.count("the number of groups", 1, 2**31 - 1)
    tokens.accept(END_OF_LINE)
    tokens.expect("{")
    tokens.accept(END_OF_LINE)
    while not tokens.accept("}"):
        argument = Argument(tokens.name("a parameter's name or '}'"), tokens.line)
        tokens.expect("=")
        if tokens.peek() == "[":
            argument.kind = "list"
            argument.numbers = [tokens.number() for _ in tokens.items("[", "]")]
            argument.size = len(argument.numbers)
        elif tokens.peek() in ("zeros", "range", "random"):
            argument.kind = tokens.take()
            argument.size = tokens.count("a buffer's size", 0, MAX_ELEMENTS)
            while argument.kind == "random" and len(argument.numbers) < 2:
                tokens.expect(",")
                argument.numbers.append(tokens.number())
        else:
            argument.numbers = [tokens.number("a number, '[', 'zeros', 'range' or 'random'")]
        launch.arguments.append(argument)
        tokens.accept(",")
        tokens.accept(END_OF_LINE)
    return launch
