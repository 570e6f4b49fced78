"""What the tests and the benchmark share."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
KERNELS = sorted((ROOT / "examples/kernels").glob("*.tir"))
TRAPS = sorted((ROOT / "examples/traps").glob("*.tir"))
TARGETS = ["gfx803", "gfx906"]
SMALLEST = {"max_vgprs": 8, "max_sgprs": 24}
LLC_FLAGS = [
    "-O2",
    "-disable-promote-alloca-to-vector",
    "-amdgpu-atomic-optimizer-strategy=None",
    "-amdgpu-sdwa-peephole=0",
]


def example(name):
    """The text of `examples/NAME.tir`."""
    return (ROOT / "examples" / f"{name}.tir").read_text()


def expected(path):
    return json.loads(path.with_suffix(".json").read_text())


def outcome(results):
    """The results in the form of the `.json` files, which hold no counts."""
    keys = ("kernel", "buffers", "messages")
    return [{key: result.to_json()[key] for key in keys} for result in results]


def tool(name, package):
    """The path of a program. Without it a test is skipped, except in CI, where it fails."""
    path = shutil.which(name)
    if not path and os.environ.get("CI"):
        pytest.fail(f"{name} is missing")
    return path or pytest.skip(f"needs {name}, from Debian's {package}")


def llvm(name, arguments, text):
    """Run an LLVM 22 tool on some text."""
    command = [tool(f"{name}-22", "llvm-22"), *arguments]
    done = subprocess.run(command, input=text, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done


def chip_flags(target):
    return [f"-mcpu={target}", *(["-mattr=-xnack"] if target == "gfx906" else [])]
