"""`tinygcn explain`: the file that it writes, and the page in a real browser."""

import json
import os
import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest

import tinygcn
from tests import shapes
from tests.browser import Browser
from tests.support import KERNELS, ROOT, example
from tinygcn.tools.catalog import CORE
from tinygcn.tools.cli import main
from tinygcn.tools.explain.drawing import function_svg

VIEWS = ["passes", "graph", "divergence", "source", "registers", "wave"]
# Lane k goes round the loop k + 1 times. Only temporal divergence makes `last` divergent.
COUNT = """\
kernel count(out: i32*) group 8 {
entry:
  i = global_id
  k = 0
  br loop
loop:
  k = add k, 1
  again = le k, i
  br again, loop, done
done:
  last = mul k, 3
  store out[i], last
  ret
}
launch count groups 2 { out = zeros 16 }
"""
TWO_KERNELS = COUNT + COUNT.replace("count", "other")


@pytest.fixture
def explain(tmp_path):
    def write_page(text, *options):
        (tmp_path / "k.tir").write_text(text)
        page = tmp_path / "page.html"
        assert main(["explain", str(tmp_path / "k.tir"), "-o", str(page), *options]) == 0
        return page

    return write_page


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


def facts_in(page):
    return json.loads(re.search(r'id="facts">(.*?)</script>', page.read_text())[1])


@pytest.mark.parametrize("path", KERNELS, ids=lambda path: path.stem)
def test_a_kernels_page_is_small_and_its_reasons_end_at_a_source(explain, path):
    page = explain(path.read_text())
    assert page.stat().st_size < 3_000_000
    for rows in facts_in(page)["reasons"].values():
        by_key = {row["key"]: row for row in rows if row.get("reason")}
        for row in by_key.values():
            while row["cause"]:
                row = by_key[row["cause"]]
            assert row["reason"].startswith(("a lane id", "each lane"))


def test_the_default_output_replaces_only_our_own_page(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    command, page = ["explain", str(ROOT / "examples/kernels/saxpy.tir")], tmp_path / "saxpy.html"
    assert main(command) == main(command) == 0
    page.write_text("my notes")
    assert main(command) == 2 and page.read_text() == "my notes"
    assert "not a tinygcn page" in capsys.readouterr().err
    assert main([*command, "-o", "saxpy.html"]) == 0 and facts_in(page)


def test_a_run_time_error_reads_as_it_does_from_run(tmp_path, capsys):
    source, page = tmp_path / "k.tir", tmp_path / "k.html"
    source.write_text(COUNT.replace("zeros 16", "zeros 3"))
    assert main(["run", str(source)]) == 1
    message = capsys.readouterr().err
    assert main(["explain", str(source), "-o", str(page)]) == 1
    assert capsys.readouterr().err == message and not page.exists()


def test_the_page_does_not_depend_on_the_hash_seed(tmp_path):
    for seed in "12":
        command = [sys.executable, "-m", "tinygcn", "explain", "examples/kernels/tokenizer.tir"]
        environment = {**os.environ, "PYTHONHASHSEED": seed}
        subprocess.run([*command, "-o", tmp_path / seed], cwd=ROOT, env=environment, check=True)
    assert (tmp_path / "1").read_bytes() == (tmp_path / "2").read_bytes()


@pytest.mark.parametrize(
    "text, lesson",
    [
        ('"""The file."""\ndef dce(kernel): pass', "The file."),
        ('def dce(kernel): "The function."', "The function."),
        ("def dce(kernel): pass", tinygcn.passes.optional.dce.__doc__.strip()),
    ],
    ids=["file", "function", "none"],
)
def test_a_replaced_pass_brings_its_own_lesson(explain, tmp_path, text, lesson):
    (tmp_path / "mine.py").write_text(text)
    stages = facts_in(explain(COUNT, "--replace", f"dce={tmp_path / 'mine.py'}"))["stages"]
    assert next(each["lesson"] for each in stages if each["label"] == "dce") == lesson


@pytest.mark.parametrize("stop", ["structurizer", "isel", "regalloc"])
def test_a_drawing_tells_edges_apart_and_no_blocks_overlap(stop):
    program = tinygcn.transform(example("kernels/tokenizer"), stop_after=stop)
    kernel = (program.machine or program.functions)["tokenizer"]
    shapes = list(ElementTree.fromstring(function_svg(kernel, ["entry"]))[-1])
    kinds = [each.get("class").split() for each in shapes]
    assert ["edge", "divergent"] in kinds and any("back" in kind for kind in kinds)
    assert kinds.count(["block"]) == 1 and kinds.count(["block", "added"]) == len(kernel.blocks) - 1
    boxes = []
    for block in (each for each in shapes if each.get("transform")):
        x, y = map(int, re.findall(r"\d+", block.get("transform")))
        boxes.append((y, x + int(block[0].get("x")), int(block[0].get("width"))))
    boxes.sort()
    for (y, left, width), (next_y, next_left, _) in zip(boxes, boxes[1:]):
        assert y < next_y or left + width < next_left


def test_walking_through_the_passes(browser, explain):
    browser.open(explain(COUNT, "-O0"))
    assert {label.split(":")[0] for label in browser.texts(".core")} == set(CORE) - {"m0_merge"}
    assert "inline" in browser.texts(".idle")
    browser.press("ArrowRight", shift=True)  # past those that change nothing
    assert browser.evaluate("location.hash") == "#passes/ssa"
    browser.click('[href="#passes/divergence"]')
    assert "− i = global_id" in [" ".join(each.split()) for each in browser.texts(".removed")]
    assert "!divergent(a lane id)" in browser.texts(".inserted")[0]
    browser.click("summary")
    browser.press("ArrowDown")
    assert "one program counter" in browser.texts("details[open]")[0]
    browser.press("2")
    assert browser.evaluate("location.hash") == "#graph/structurizer"
    assert len(browser.texts(".edge.divergent.back")) == 1
    browser.click("#graph-pane")
    assert browser.texts(".fitted svg")


def test_a_chain_of_reasons_leads_to_the_source_and_the_assembly(browser, explain):
    browser.open(explain(COUNT), "#divergence")
    browser.click('#values-pane [href="#divergence/count/last"]')
    reasons = [each.split()[0] for each in browser.texts(".chain b")]
    assert reasons == ["uses", "leaves", "uses", "uses", "a"]
    browser.click(".chain .origin")
    assert browser.texts("#source-pane .picked") == ["11    last = mul k, 3"]
    assert all(each.endswith("; last") for each in browser.texts("#assembly-pane .picked"))
    browser.click('#assembly-pane [href="#source/3"]')
    assert browser.texts("#source-pane .picked") == ["3    i = global_id"]


def test_registers_agree_with_the_descriptor(browser, explain):
    text = example("kernels/matmul")
    browser.open(explain(text), "#registers")
    vgprs = tinygcn.transform(text).machine["matmul"].descriptor["next_free_vgpr"]
    assert browser.texts("h2")[0].startswith(f"{vgprs} VGPRs")
    assert 0 < int(browser.texts(".head text[font-weight]")[0].split()[-1]) <= vgprs


def test_stepping_through_a_wave(browser, explain):
    browser.open(explain(TWO_KERNELS), "#wave")
    assert browser.texts(".exec span") == browser.texts(".exec .on") == list("01234567")
    browser.press("ArrowRight", shift=True)  # to the next change of exec
    assert browser.texts(".exec .on") == list("1234567") and "exec" in browser.texts(".picked")[0]
    browser.press("ArrowLeft")
    assert len(browser.texts(".exec .on")) == 8
    browser.click(".strip")
    assert 1 < len(browser.texts(".exec .on")) < 7
    for menu in ("launch", "wave"):
        browser.evaluate(f"document.querySelector('[name={menu}]').focus()")
        browser.press("ArrowDown")
    assert browser.evaluate("location.hash") == "#wave/2/1"
    browser.evaluate("""[...document.querySelectorAll("#code-pane a")]
        .findLast((each) => each.text.endsWith("; last")).id = "last" """)
    browser.click("#last")
    assert browser.texts(".written code")[0].startswith("last in v")
    assert browser.texts(".written .on") == [str(3 * (i + 1)) for i in range(8, 16)]
    browser.press("End")
    assert browser.texts(".picked")[0] == "s_endpgm"


def test_the_page_says_what_it_cuts(browser, explain):
    text = COUNT.replace("le k, i", "le k, 600").replace(
        "2 { out = zeros 16", "17 { out = zeros 136"
    )
    browser.open(explain(text, "-O0"), "#wave/1/99/99999")
    said = browser.texts(".bar")[0]
    assert "step 1000 of" in said and "first 1000 steps" in said and "16 of 17 waves" in said
    browser.open(explain(shapes.many_blocks(2000), "-O0"), "#graph")
    assert "first 2000 of" in browser.texts(".note")[0] and "not drawn" in browser.texts("svg")[0]


def test_the_users_text_stays_text(browser, explain):
    comment = "# </script><!-- <script>document.title = 1</script> <img src=x> &lt; $data \u2028é"
    browser.open(explain(f"{comment}\n{COUNT}"), "#source/1")
    assert browser.texts("#source-pane .picked") == [f"1  {comment}"]
    assert browser.evaluate("[document.scripts.length, document.images.length]") == [2, 0]


@pytest.mark.parametrize(
    "text, options",
    [
        (TWO_KERNELS, []),
        (COUNT.partition("launch")[0], []),
        ("kernel empty() {\nentry:\nret\n}\nlaunch empty {}", []),
        (COUNT, ["--stop-after", "ssa"]),
        (COUNT, ["--stop-after", "isel"]),
        *((stage, []) for stage in ("structurizer", "control_flow", "emitter")),
    ],
    ids=lambda value: value.split()[0] if isinstance(value, str) else " ".join(value),
)
def test_every_view_shows_something(browser, explain, text, options):
    if "\n" not in text:
        text = str(tinygcn.transform(COUNT, stop_after=text))
    browser.open(explain(text, *options))
    for view in VIEWS:
        for address in (f"#{view}", f"#{view}/constructor/-1/x"):
            browser.evaluate(f"show('{address}')")
            assert view in browser.texts("header .on")[0] and browser.texts("main")[0]
            assert not re.search("undefined|NaN|null", browser.texts("main")[0])
