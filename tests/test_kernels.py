"""Every kernel and trap gives its `.json`, and LLVM agrees that our output is GCN."""

import re
import subprocess

import pytest

import tinygcn
from tests.generator import generate
from tests.support import (
    KERNELS,
    LLC_FLAGS,
    SMALLEST,
    TARGETS,
    TRAPS,
    chip_flags,
    expected,
    llvm,
    outcome,
    tool,
    wrap,
)
from tinygcn.gcn.encoding import size_in_bytes
from tinygcn.sim.launches import Options
from tinygcn.sim.simulator import simulate
from tinygcn.tools.catalog import FRONT
from tinygcn.tools.llvm_ir import llvm_ir
from tinygcn.tools.running import read_assembly, run_launch

MODES = {"default": {}, "O0": {"optimize": False}, "smallest": SMALLEST}
every_file = pytest.mark.parametrize("path", KERNELS + TRAPS, ids=lambda path: path.stem)
both_targets = pytest.mark.parametrize("target", TARGETS)


@every_file
@both_targets
def test_interpreted(path, target):
    assert outcome(tinygcn.interpret(path.read_text(), target)) == expected(path)


@every_file
@both_targets
@pytest.mark.parametrize("mode", MODES)
def test_compiled(path, target, mode):
    program = tinygcn.transform(path.read_text(), target=target, **MODES[mode])
    results = [run_launch(program, launch, Options()) for launch in program.launches]
    assert outcome(results) == expected(path)


@every_file
def test_right_after_every_pass(path):
    report = tinygcn.check(path.read_text(), target=TARGETS[len(path.stem) % 2])
    assert report.verdict == "right", report


def assemble_and_link(text, target, folder, **settings):
    program, object_file = tinygcn.transform(text, target=target, **settings), folder / "k.o"
    flags = ["-triple=amdgcn-amd-amdhsa", *chip_flags(target), "--fatal-warnings"]
    llvm("llvm-mc", [*flags, "-filetype=obj", "-o", object_file], program.assembly)
    link = [tool("ld.lld-22", "lld-22"), "-shared", object_file, "-o", folder / "k.hsaco"]
    subprocess.run(link, check=True)
    symbols = llvm("llvm-nm", ["-S", "-D", folder / "k.hsaco"], "").stdout
    sizes = {name: int(size, 16) for size, name in re.findall(r"(\w+) T (\S+)", symbols)}
    assert sizes == {
        n: sum(map(size_in_bytes, k.instructions())) for n, k in program.machine.items()
    }


@every_file
@both_targets
def test_llvm_assembles_and_links_it(path, target, tmp_path):
    for settings in MODES.values():
        assemble_and_link(path.read_text(), target, tmp_path, **settings)


@pytest.mark.parametrize("seed", range(20))
def test_llvm_assembles_generated_programs(seed, tmp_path):
    assemble_and_link(generate(seed), TARGETS[seed % 2], tmp_path, **list(MODES.values())[seed % 3])


@pytest.mark.parametrize("name", ["v0", "exec", "s_endpgm", "nan", "null", "abs", "a.b", "y", "_"])
def test_names_stay_names(name, tmp_path):
    body = f"c = lt i, {name}; br c, {name}, off; {name}: store out[i], 1; br off; off:"
    text = re.sub(r"\b[kn]\b", name, wrap(body))
    assemble_and_link(text, "gfx803", tmp_path)
    assert tinygcn.run(text)[0].buffers["out"][:4] == [1, 1, 1, 3]


@every_file
@both_targets
def test_llvms_own_code_is_right_in_our_simulator(path, target):
    program = tinygcn.transform(path.read_text(), target=target, passes=FRONT)
    assembly = llvm("llc", [*LLC_FLAGS, *chip_flags(target)], llvm_ir(program)).stdout
    kernels = read_assembly(program, assembly)
    results = [simulate(kernels[launch.kernel], launch, Options()) for launch in program.launches]
    assert outcome(results) == expected(path)


@every_file
def test_what_llvm_proves_uniform_is_uniform_for_us(path):
    program = tinygcn.transform(path.read_text(), optimize=False, stop_after="divergence")
    printed = llvm("opt", ["-passes=print<uniformity>", "-disable-output"], llvm_ir(program)).stderr
    for kernel, text in zip(
        program.kernels, printed.split("UniformityInfo for function")[1:], strict=True
    ):
        theirs = set(re.findall(r"DIVERGENT:\s+%([\w.]+) =", text))
        values = kernel.definitions()
        assert {str(value) for value in values if "divergent" in values[value].marks} <= theirs
