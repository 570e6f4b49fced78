import pytest

import tinygcn
from tests.support import after, ops, wrap


@pytest.mark.parametrize("op", ["udiv", "urem", "sdiv", "srem"])
def test_many_divisors(op):
    divisors = [*range(1, 34), -1, -2, -7, -8, 641, 1000, 6700417, 2**31 - 1, 2**31, 2**31 + 1]
    steps = [f"q = {op} x, {d}; sum = mul sum, 31; sum = add sum, q" for d in divisors]
    values = [
        sign * (2**bits + near) % 2**32
        for sign in (1, -1)
        for bits in range(32)
        for near in (-1, 0, 3)
    ]
    text = wrap(
        "; ".join(["x = load out[i]; sum = 0", *steps, "store out[i], sum"]),
        192,
        f"out = {values}  n = 0",
    )
    program = after("divide_by_constants", text)
    assert op not in ops(program)
    assert tinygcn.interpret(str(program))[0].buffers == tinygcn.interpret(text)[0].buffers
