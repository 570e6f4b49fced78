import tinygcn
from tests.support import example, wrap


def scratch(text, **settings):
    return tinygcn.transform(text, **settings).machine["k"].descriptor["private_segment_fixed_size"]


def test_a_variable_index_keeps_the_array():
    assert scratch(wrap("a = alloca i32[4]; store a[n], i; x = load a[3]; store out[i], x")) == 16


def test_both_runs_are_needed_round_unrolling():
    text = example("decisions/order_matters")
    assert scratch(text) == 0
    assert scratch(text, skip=["promote_alloca:1"]) > 0
    assert scratch(text, skip=["promote_alloca:2"]) > 0
