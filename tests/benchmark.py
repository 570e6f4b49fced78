"""The benchmark: `python -m tests.benchmark [code] [skip] [speed]`, or all three.

code   instructions issued on examples/kernels, against LLVM's `-O2` (the `opt` rows of llvm.tsv)
skip   what leaving out each optional pass costs
speed  the compiler's, the interpreter's and the simulator's time, as ratios within this run
"""

import csv
import gc
import os
import random
import subprocess
import sys
import tempfile
import time
import tracemalloc
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import tinygcn
from tests import shapes
from tests.support import KERNELS, ROOT, TARGETS, chip_flags, expected, llvm, outcome
from tinygcn.gcn.target import occupancy, resources
from tinygcn.pipeline import PIPELINE
from tinygcn.sim.launches import Options
from tinygcn.sim.simulator import simulate
from tinygcn.tools.catalog import FRONT, is_needed
from tinygcn.tools.llvm_ir import llvm_ir
from tinygcn.tools.running import loadable, run_launch


def is_control(instruction):
    """Branches, saveexecs, and 64-bit scalar logic, moves and selects, as in llvm.tsv."""
    form = instruction.form
    return form in ("branch", "saveexec") or (form == "salu" and instruction.op.endswith("_b64"))


def measure(path, target, **settings):
    """(instructions, control instructions, occupancy) of one kernel, whose result is checked."""
    program, issued = tinygcn.transform(path.read_text(), target=target, **settings), []

    def watch(wave, step):
        issued.append(is_control(step.instruction))

    results = [run_launch(program, launch, Options(), watch) for launch in program.launches]
    assert outcome(results) == expected(path), path
    kernel = program.machine[path.stem]
    return len(issued), sum(issued), resources(kernel.descriptor, kernel.group_size)["occupancy"]


def llvm_figures(path, target):
    with open(ROOT / "tests/llvm.tsv") as file:
        rows = {
            (r["kernel"], r["target"], r["level"]): r for r in csv.DictReader(file, delimiter="\t")
        }
    row = rows[path.stem, target, "opt"]
    group_size = tinygcn.transform(path.read_text(), passes=[]).kernels[0].group_size
    waves = occupancy(int(row["vgprs"]), int(row["sgprs"]), int(row["lds"]), group_size)
    return int(row["instructions"]), int(row["control"]), waves


def code_figures(target):
    """The four figures that are promised, and the rows that they come from."""
    rows = {path.stem: (measure(path, target), llvm_figures(path, target)) for path in KERNELS}
    ratios = [ours[0] / theirs[0] for ours, theirs in rows.values()]
    control = [sum(side[1] for side in sides) for sides in zip(*rows.values())]
    lower = sum(ours[2] < theirs[2] for ours, theirs in rows.values())
    return (geometric_mean(ratios), control[0] / control[1], max(ratios), lower), rows


def line(what, values, must=None):
    verdict = "" if must is None else f"must {must:<5}" + ("" if max(values) <= must else " MISSED")
    print(f"{what:<58}" + "".join(f"{value:>9.2f}" for value in values).ljust(20) + verdict)


def code():
    figures, rows = zip(*map(code_figures, TARGETS))
    print(
        f"{'issued: ours / LLVM (of them control)':<20}", *(f"{target:>30}" for target in TARGETS)
    )
    for name in rows[0]:
        pairs = [each[name] for each in rows]
        cells = [f"{a[0]} / {b[0]} = {a[0] / b[0]:.2f} ({a[1]} / {b[1]})" for a, b in pairs]
        print(f"{name:<20}", *(f"{cell:>38}" for cell in cells))
    print()
    titles = ["instructions issued, geometric mean", "control instructions issued, summed"]
    titles += ["instructions issued, worst kernel", "kernels with lower occupancy than LLVM's"]
    for title, values, must in zip(titles, zip(*figures), (1.0, 0.5, 1.5, 0)):
        line(title, values, must)


def skip():
    def issued(**settings):
        return [measure(path, target, **settings)[0] for target in TARGETS for path in KERNELS]

    print(f"{'instructions issued without':<30}{'mean':>8}{'worst':>8}")
    base = issued()
    optional = dict.fromkeys(each.__name__ for each in PIPELINE if not is_needed(each.__name__))
    for name, settings in [
        *((n, {"skip": [n]}) for n in optional),
        ("all (-O0)", {"optimize": False}),
    ]:
        ratios = [a / b for a, b in zip(issued(**settings), base)]
        print(f"{name:<30}{geometric_mean(ratios) - 1:>+8.1%}{max(ratios) - 1:>+8.0%}")


def seconds(work, repeats=3):
    """The best of a few runs."""
    times = []
    for _ in range(repeats):
        gc.collect()
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def process(*arguments, repeats=3):
    command = [sys.executable, *map(str, arguments)]
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    options = {"cwd": ROOT, "env": environment, "check": True, "stdout": subprocess.DEVNULL}
    return seconds(lambda: subprocess.run(command, **options), repeats)


def peak_memory(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def compiler_speed():
    start_up = process("-c", "pass", repeats=20)
    saxpy = ROOT / "examples/kernels/saxpy.tir"
    line(
        "compile saxpy / python -c pass",
        [process("-m", "tinygcn", "compile", saxpy, repeats=20) / start_up],
        7,
    )
    line(
        "  tinygcn.compile alone", [seconds(lambda: tinygcn.compile(saxpy.read_text())) / start_up]
    )
    text = shapes.branchy(10_000)
    for_llc = llvm_ir(tinygcn.transform(text, passes=FRONT))
    llc = seconds(lambda: llvm("llc", ["-O2", *chip_flags("gfx803")], for_llc), 2)
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "branchy.tir")).write_text(text)
        line(
            "compile 10,000 branchy instructions / llc -O2",
            [process("-m", "tinygcn", "compile", path, repeats=2) / llc],
            3,
        )
    line("  tinygcn.compile alone", [seconds(lambda: tinygcn.compile(text), 2) / llc])


def growth():
    sizes = {shapes.straight_line: 2000, shapes.many_blocks: 1000, shapes.nested_ifs: 300}
    sizes |= {shapes.nested_loops: 300, shapes.many_live_values: 1500}
    for shape, size in sizes.items():
        small, large = (partial(tinygcn.compile, shape(n)) for n in (size, 10 * size))
        ratios = [seconds(large) / seconds(small), peak_memory(large) / peak_memory(small)]
        line(f"{shape.__name__}, {size} to {10 * size}: time, memory", ratios, 15)


def running_speed():
    rng, mask = random.Random(0), 2**32 - 1
    x, y = ([rng.getrandbits(32) for _ in range(64)] for _ in "xy")

    def add_lanes():
        for _ in range(10_000):
            [(a + b) & mask for a, b in zip(x, y)]

    def per_instruction(run, jobs):
        count = sum(run(*job, Options()).instructions for job in jobs)
        return seconds(lambda: [run(*job, Options()) for job in jobs], 5) / count / yardstick

    yardstick, texts = seconds(add_lanes, 10) / 10_000, [path.read_text() for path in KERNELS]
    ratios = []
    for target in TARGETS:
        programs = [tinygcn.transform(text, target=target) for text in texts]
        jobs = [(loadable(p, launch.kernel), launch) for p in programs for launch in p.launches]
        ratios.append(per_instruction(simulate, jobs))
    line("simulated instruction / one 64-lane add in Python", ratios, 2)
    programs = [tinygcn.transform(text, passes=[]) for text in texts]
    jobs = [(program, launch) for program in programs for launch in program.launches]
    line("interpreted instruction / the same", [per_instruction(run_launch, jobs)])
    commands = [
        [process("-m", "tinygcn", c, path, repeats=1) for c in ("check", "run")] for path in KERNELS
    ]
    line("check / run, worst kernel", [max(check / run for check, run in commands)], 20)
    calls = [
        [seconds(lambda c=c, t=t: c(t), 2) for c in (tinygcn.check, tinygcn.run)] for t in texts
    ]
    line("  tinygcn.check / tinygcn.run", [max(check / run for check, run in calls)], 20)


def speed():
    compiler_speed()
    growth()
    running_speed()


if __name__ == "__main__":
    for part in sys.argv[1:] or ["code", "skip", "speed"]:
        {"code": code, "skip": skip, "speed": speed}[part]()
        print()
