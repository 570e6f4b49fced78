"""The fuzzer. Run it from the repository's top:

    python -m tests.fuzz --first 0 --count 10000      check that many programs; shrink any failure
    python -m tests.fuzz --first 7 --count 20 --write DIR     only write them, as fresh kernels

The seed also picks the target, -O0 or the default, and the register limits. Every pass is
verified. Each fourth program is run after every pass; the others only at the end.
"""

import argparse
import re
import sys
from multiprocessing import Pool
from pathlib import Path

from tests.generator import generate
from tinygcn import ProgramError, Settings
from tinygcn.sim.launches import Options
from tinygcn.tools.checker import check_passes


def settings_for(seed):
    limits = {"max_vgprs": 8, "max_sgprs": 24} if seed % 5 < 2 else {}
    return Settings(("gfx803", "gfx906")[seed % 2], optimize=seed % 3 > 0, **limits)


def failure(text, settings, each_stage=True):
    """What goes wrong, or None."""
    try:
        report = check_passes(text, settings, Options(), each_stage)
    except ProgramError as error:
        return "refused", f"line {error.line}: {error}"
    return None if report.verdict == "right" else (report.culprit, report.message)


def shrink(text, still_fails):
    """Drop runs of lines, and straighten branches, for as long as the failure stays."""
    lines, before = text.splitlines(), None
    while lines != before:
        before = lines
        for size in (32, 8, 4, 3, 2, 1):
            for start in reversed(range(len(lines))):
                shorter = lines[:start] + lines[start + size :]
                lines = shorter if still_fails("\n".join(shorter)) else lines
        for k, line in enumerate(lines):
            branch = re.fullmatch(r"\s*br \S+, (\S+), (\S+)", line)
            for target in branch.groups() if branch else ():
                straight = [*lines[:k], f"  br {target}", *lines[k + 1 :]]
                lines = straight if still_fails("\n".join(straight)) else lines
    return "\n".join(lines) + "\n"


def try_seed(seed):
    return seed, failure(generate(seed), settings_for(seed), each_stage=seed % 28 < 7)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--write", type=Path, metavar="DIR")
    arguments = parser.parse_args()
    seeds = range(arguments.first, arguments.first + arguments.count)
    if arguments.write:
        arguments.write.mkdir(parents=True, exist_ok=True)
        for seed in seeds:
            (arguments.write / f"seed_{seed}.tir").write_text(generate(seed))
        return 0
    with Pool() as pool:
        for seed, found in pool.imap(try_seed, seeds, chunksize=10):
            if found:
                pool.terminate()
                return report(seed)
    print(f"{len(seeds)} programs right")
    return 0


def report(seed):
    text, settings = generate(seed), settings_for(seed)
    culprit, message = failure(text, settings)
    print(f"seed {seed}, {settings}\n{culprit}: {message}", flush=True)
    if culprit != "refused":
        text = shrink(text, lambda smaller: (failure(smaller, settings) or "?")[0] == culprit)
    path = Path(f"fuzz_failure_{seed}.tir")
    path.write_text(text)
    print(f"written to {path}")
    return 1


if __name__ == "__main__":
    sys.exit(main())
