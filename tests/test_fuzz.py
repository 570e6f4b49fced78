"""A fixed share of the fuzzer's programs, and damaged text for the two readers."""

import contextlib
import random

import pytest

import tinygcn
from tests import fuzz
from tests.generator import generate
from tests.support import MINIMAL, TRAPS
from tests.test_planted_bugs import planted

JUNK = [
    *"{}[](),:=*#!-%;\n\x00é",
    "0",
    "-1",
    "99999999999",
    "1e999",
    "undef",
    "phi",
    "v999",
    "s[3:1]",
    "exec",
    "off",
]


@pytest.mark.parametrize("seed", range(120))
def test_generated_program(seed):
    assert fuzz.try_seed(seed) == (seed, None)


@pytest.mark.parametrize("seed", range(1000, 1012))
def test_generated_program_with_lds_pointers(seed):
    passes = [
        "remove_incompatible",
        "lds_pointers",
        "lower_lds",
        *(n for n in MINIMAL[1:] if n != "lower_lds"),
    ]
    assert fuzz.failure(generate(seed), tinygcn.Settings(passes=passes)) is None


def test_a_planted_bug_is_found_and_shrunk():
    settings = tinygcn.Settings(optimize=False, stop_after="divergence")
    settings.replace = [planted("divergence", "if not escapes or", "if True or")]

    def fails(text):
        return (fuzz.failure(text, settings) or "?")[0] == "divergence"

    text = min(filter(fails, map(generate, range(25))), key=len)
    small = fuzz.shrink(text, fails)
    assert fails(small) and len(small.splitlines()) < 40 < len(text.splitlines())


def damaged(text, rng):
    words = text.replace("\n", " \n ").split(" ")
    for _ in range(rng.randint(1, 2)):
        at, other = rng.randrange(len(words)), rng.choice(words)
        words[at : at + 1] = rng.choice(
            [[], [rng.choice(JUNK)], [other], [other], [words[at], other]]
        )
    text = " ".join(words)
    return text[: rng.randrange(len(text))] if rng.random() < 0.05 else text


@pytest.mark.parametrize(
    "stage", [None, "inline", "structurizer", "isel", "control_flow", "regalloc", "emitter"]
)
def test_damaged_text_runs_or_is_refused_with_a_message(stage, count=200):
    rng, sources = random.Random(str(stage)), [path.read_text() for path in TRAPS]
    texts = [
        str(tinygcn.transform(each, stop_after=stage, optimize=False)) if stage else each
        for each in sources
    ]
    survivors = 0
    for _ in range(count):
        with contextlib.suppress(tinygcn.ProgramError):
            tinygcn.run(damaged(rng.choice(texts), rng), max_steps=2000, optimize=False)
            survivors += 1
    assert 0 < survivors < count
