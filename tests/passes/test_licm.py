from tests.support import after


def hoisted(inside):
    program = after("licm", f"br loop; loop: {inside}; c = any true; br c, loop, done; done:")
    return [each.op for each in program.kernels[0].blocks[0].instructions[1:-1]]


def test_arithmetic_leaves_but_loads_and_divisions_stay():
    assert hoisted("a = mul i, n; b = add a, 1; x = load out[b]; y = udiv i, n") == ["mul", "add"]


def test_a_loop_holds_only_so_many_hoisted_values():
    assert len(hoisted("; ".join(f"a{k} = add i, {k}" for k in range(40)))) == 12
