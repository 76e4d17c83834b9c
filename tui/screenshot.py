#!/usr/bin/env python3
"""Draws a screen of the debugger as SVG, from what it shows in a real terminal.

With no arguments it renews the picture in the manual. It needs tmux, and uses the binary that WAVEGRIND names.
"""

import argparse
import dataclasses
import itertools
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from html import escape
from pathlib import Path

WAVEGRIND = os.environ.get("WAVEGRIND", "wavegrind")
ROOT = Path(__file__).resolve().parent.parent
FONT_SIZE = 14
CELL_WIDTH = 8.43
CELL_HEIGHT = 16
MARGIN = 8
# The text's colour and the background's.
DARK = ("#d8d8d8", "#1b1d21")
LIGHT = ("#202020", "#ffffff")
# By the code that sets each. The code that is 20 more clears it.
ATTRIBUTES = {1: "bold", 2: "dim", 3: "italic", 4: "underline", 7: "reverse"}

MANUAL_LAUNCH = ROOT / "kernels/correct/reduce.toml"
MANUAL_KEYS = [":break 8 if stride == 4", "Enter", "2", "c", "l", "l", "epartial[i + stride]", "Enter"]


@dataclasses.dataclass(frozen=True)
class Style:
    colour: str | None = None
    background: str | None = None
    attributes: frozenset[str] = frozenset()


def extended_colour(codes: Iterator[int]) -> str:
    """Reads the rest of `38;2;R;G;B` or `38;5;N`. The debugger uses none of the first sixteen colours."""
    if next(codes) == 2:
        levels = list(itertools.islice(codes, 3))
    elif (index := next(codes)) >= 232:
        levels = [8 + 10 * (index - 232)] * 3
    else:
        steps = [(index - 16) // weight % 6 for weight in (36, 6, 1)]
        levels = [step and 55 + 40 * step for step in steps]
    return "#" + bytes(levels).hex()


def restyled(style: Style, sequence: str) -> Style:
    codes = (int(code or 0) for code in sequence.split(";"))
    for code in codes:
        if code == 0:
            style = Style()
        elif code in (38, 39):
            style = dataclasses.replace(style, colour=extended_colour(codes) if code == 38 else None)
        elif code in (48, 49):
            style = dataclasses.replace(style, background=extended_colour(codes) if code == 48 else None)
        elif code in ATTRIBUTES:
            style = dataclasses.replace(style, attributes=style.attributes | {ATTRIBUTES[code]})
        elif code - 20 in ATTRIBUTES:
            cleared = {"bold", "dim"} if code == 22 else {ATTRIBUTES[code - 20]}
            style = dataclasses.replace(style, attributes=style.attributes - cleared)
    return style


def runs(screen: str) -> Iterator[tuple[int, int, str, Style]]:
    """Each stretch of one style, with its row and column."""
    style = Style()
    for row, line in enumerate(screen.splitlines()):
        column = 0
        for sequence, text in re.findall(r"\x1b\[([\d;]*)m|([^\x1b]+)", line):
            if text:
                yield row, column, text, style
                column += len(text)
            else:
                style = restyled(style, sequence)


def rectangle(x: float, y: float, cells: int, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y}" width="{cells * CELL_WIDTH:.1f}" height="{height}" fill="{colour}"/>'


def draw_run(row: int, column: int, text: str, style: Style, theme: tuple[str, str]) -> Iterator[str]:
    colour = style.colour or theme[0]
    background = style.background or theme[1]
    if "reverse" in style.attributes:
        colour, background = background, colour
    x = MARGIN + column * CELL_WIDTH
    y = MARGIN + row * CELL_HEIGHT
    if background != theme[1]:
        yield rectangle(x, y, len(text), CELL_HEIGHT, background)
    if "underline" in style.attributes:
        yield rectangle(x, y + CELL_HEIGHT - 1, len(text), 1, colour)
    # Each word has its own place and width, so that the columns hold in any font.
    for word in re.finditer(r"\S+", text):
        place = f'x="{x + word.start() * CELL_WIDTH:.1f}" y="{y + 12}" textLength="{len(word[0]) * CELL_WIDTH:.1f}"'
        yield f'<text {place} fill="{colour}" class="{" ".join(sorted(style.attributes))}">{escape(word[0])}</text>'


def svg(screen: str, columns: int, rows: int, theme: tuple[str, str]) -> str:
    size = f'width="{columns * CELL_WIDTH + 2 * MARGIN:.0f}" height="{rows * CELL_HEIGHT + 2 * MARGIN}"'
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-size="{FONT_SIZE}"',
        '  font-family="DejaVu Sans Mono, Menlo, Consolas, monospace">',
        "<style>.bold{font-weight:bold} .dim{opacity:0.55} .italic{font-style:italic}</style>",
        f'<rect {size} rx="6" fill="{theme[1]}"/>',
        *("".join(draw_run(*run, theme)) for run in runs(screen)),
        "</svg>",
    ]
    return "\n".join(filter(None, lines)) + "\n"


def capture(folder: Path, trace: Path, keys: list[str], columns: int, rows: int) -> str:
    def tmux(*arguments: str | Path) -> str:
        command: list[str | Path] = ["tmux", "-u", "-f", "/dev/null", "-S", folder / "tmux.socket", *arguments]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout

    def settled() -> str:
        earlier = ""
        while True:
            time.sleep(0.5)
            screen = tmux("capture-pane", "-e", "-p")
            if screen == earlier and "Timeline" in screen and "Esc cancels" not in screen:
                return screen
            earlier = screen

    tmux("new-session", "-d", "-x", str(columns), "-y", str(rows), "env", "NO_COLOR=", WAVEGRIND, "debug", trace)
    try:
        settled()
        tmux("send-keys", *keys)
        return settled()
    finally:
        tmux("kill-server")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", nargs="?", type=Path)
    parser.add_argument("keys", nargs="*", help="as tmux's send-keys takes them")
    parser.add_argument("--size", default="100x24", metavar="COLUMNSxROWS")
    parser.add_argument("--light", action="store_true")
    parser.add_argument("--output", type=Path, default=ROOT / "docs/debugger.svg")
    options = parser.parse_args()
    columns, rows = map(int, options.size.split("x"))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        trace = options.trace or folder / "reduce.trace"
        if not options.trace:
            subprocess.run([WAVEGRIND, "launch", "--trace", trace, MANUAL_LAUNCH], check=True)
        screen = capture(folder, trace, options.keys if options.trace else MANUAL_KEYS, columns, rows)
    options.output.write_text(svg(screen, columns, rows, LIGHT if options.light else DARK))


if __name__ == "__main__":
    main()
