"""Records what one wave does, instruction by instruction, for `run --trace` and the page."""

from dataclasses import dataclass

from tinygcn.gcn.machine import EXEC, MachineInstruction, Register
from tinygcn.numeric import bits_float, shortest, signed
from tinygcn.sim.state import Step, Wave


@dataclass
class Issue:
    """One instruction that a wave issued, and what it left."""

    instruction: MachineInstruction
    exec: int  # after it
    scc: bool | None  # None if it did not write SCC
    written: dict[Register, list[int]]  # bits: one word for an SGPR, one a lane for a VGPR
    lanes: int  # how many the wave has


def observe(wave: Wave, step: Step) -> Issue:
    written = {}
    for register in step.instruction.writes:
        if register.file == "s":
            written[register] = [wave.scalars["u"][number] for number in register.numbers]
        else:
            for part in register.parts():
                written[part] = wave.vectors["u"][part.first][: wave.size].tolist()
    scc = bool(wave.scc) if step.opcode.scc else None
    return Issue(step.instruction, wave.exec, scc, written, wave.size)


def mask_text(mask: int, lanes: int) -> str:
    """Lane 0 first."""
    return "".join("#" if mask >> lane & 1 else "." for lane in range(lanes))


def word_text(bits: int) -> str:
    """A register has no type. Show it as a float if it looks like an everyday one."""
    looks_float = 1e-6 < abs(bits_float(bits)) < 1e9
    return str(shortest(bits_float(bits)) if looks_float else signed(bits))


def written_text(issue: Issue, register: Register) -> str:
    words = issue.written[register]
    if register.file == "v":  # a dot for a lane that is switched off
        texts = [word_text(word) if issue.exec >> k & 1 else "." for k, word in enumerate(words)]
        return f"[{' '.join(texts)}]"
    if register.size == 2 and issue.instruction.form != "smem":
        return mask_text(words[0] | words[1] << 32, issue.lanes)
    return " ".join(map(word_text, words))


def writes(issue: Issue) -> dict[str, str]:
    """What it wrote, by register. exec is left out: it is shown for every instruction."""
    texts = {str(each): written_text(issue, each) for each in issue.written if each != EXEC}
    return texts if issue.scc is None else texts | {"scc": f"{issue.scc:d}"}


def changes_text(issue: Issue) -> str:
    changes = [f"{register} = {text}" for register, text in writes(issue).items()]
    name = f"{issue.instruction.name}: " if issue.instruction.name and changes else ""
    return name + ", ".join(changes)
