"""`tinygcn explain`."""

from argparse import Namespace
from contextlib import suppress
from pathlib import Path

from tinygcn.errors import UsageError
from tinygcn.sim.launches import Options
from tinygcn.tools.commands.common import opened, settings_from, write_output
from tinygcn.tools.explain.page import gather, render


def main(arguments: Namespace) -> int:
    path, settings = Path(arguments.file), settings_from(arguments)
    output = arguments.output or f"{path.stem}.html"
    options = Options(arguments.max_steps or Options.max_steps, arguments.progress)
    with opened(arguments.file) as text:
        if not arguments.output and Path(output).exists() and not is_our_page(output):
            raise UsageError(f"{output} exists and is not a tinygcn page; name the output with -o")
        page = render(gather(path.name, text, settings, options))
    write_output(output, page, arguments.file)
    print(f"wrote {output}")
    return 0


def is_our_page(path: str) -> bool:
    with suppress(OSError), open(path, "rb") as file:
        return b'<meta name="generator" content="tinygcn">' in file.read(200)
    return False
