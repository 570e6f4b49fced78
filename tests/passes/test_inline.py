import tinygcn
from tests.support import after, assert_right, error_of, wrap


def test_allocas_end_up_in_the_first_block():
    top = "func f(x: i32) -> i32 {\n p = alloca i32[1]\n store p[0], x\n x = load p[0]\n ret x\n}\n"
    text = wrap("br next; next:; a = call f(i); b = call f(a); store out[i], b", top=top)
    assert [i.op for i in after("inline", text).kernels[0].blocks[0].instructions[:2]] == [
        "alloca"
    ] * 2
    assert_right(text)


def test_a_variable_may_name_two_arrays_in_turn():
    assert_right(
        "p = alloca i32[1]; store p[0], 1; q = p; p = alloca i32[1]; "
        "store p[0], 2; x = load q[0]; store out[i], x"
    )


def test_a_long_chain_of_calls():
    top = "".join(
        f"func f{k}(x: i32) -> i32 {{\n x = call f{k + 1}(x)\n ret x\n}}\n" for k in range(1200)
    )
    text = wrap(
        "x = call f0(n); store out[i], x", top=top + "func f1200(x: i32) -> i32 { ret x }\n"
    )
    assert tinygcn.run(text)[0].buffers["out"] == [3] * 64


def test_exponential_growth_is_refused_before_it_happens():
    top = "".join(
        f"func f{k}() {{\n call f{k + 1}()\n call f{k + 1}()\n ret\n}}\n" for k in range(60)
    )
    assert (
        "200,000"
        in error_of(tinygcn.compile, wrap("call f0()", top=top + "func f60() { ret }\n"))[1]
    )
