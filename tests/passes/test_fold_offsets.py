from tests.support import after, assert_right, wrap


def offsets(array):
    body = f"a = add i, 1; b = add i, 3; x = load {array}[a]; y = load {array}[b]"
    kernel = after("fold_offsets", wrap(body, top="lds shared: i32[99]\n")).kernels[0]
    return [each.offset for each in kernel.instructions() if each.op == "load"]


def test_lds_takes_the_whole_constant_and_global_memory_only_the_difference():
    assert offsets("shared") == [4, 12]
    assert offsets("out") == [0, 8]


def test_an_index_that_is_negative_until_its_constant_is_added():
    assert_right("""p = alloca i32[8]; k = sub n, 10; j = sub k, i; j = max j, -8
        a = add j, 9; b = add j, 10; store p[a], 1; store p[b], 2; x = load out[a]; y = load out[b]
        z = load p[a]; x = add x, y; x = add x, z; barrier; store out[i], x""")
