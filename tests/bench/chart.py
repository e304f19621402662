"""Draws time ratios as bars on a logarithmic axis."""

import math
from html import escape
from pathlib import Path

COLOURS = {"cuguard": "#1b6ca8", "ASan": "#d98e04", "compute-sanitizer": "#8a8a8a"}
LABEL_WIDTH, PLOT_WIDTH, BAR, TOP = 250, 440, 13, 50
LOWEST, HIGHEST = 0.5, 64


def position(ratio: float) -> float:
    share = math.log(min(max(ratio, LOWEST), HIGHEST) / LOWEST) / math.log(HIGHEST / LOWEST)
    return round(LABEL_WIDTH + PLOT_WIDTH * share, 1)


def text(x: float, y: float, words: str, anchor: str = "start", colour: str = "#222") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{colour}">{escape(words)}</text>'


def write_chart(path: Path, ratios: dict[str, dict[str, float]]) -> None:
    row_height = BAR * (len(COLOURS) + 1)
    bottom = TOP + row_height * len(ratios)
    parts = ['<rect width="100%" height="100%" fill="white"/>']
    parts.append(text(10, 20, "Time as a ratio to the plain run"))
    for index, (mode, colour) in enumerate(COLOURS.items()):
        parts.append(text(position(1) + 90 * index, 20, f"■ {mode}", colour=colour))
    for tick in (1, 2, 4, 8, 16, 32):
        parts.append(f'<path d="M{position(tick)} {TOP - 8}V{bottom}" stroke="#ddd"/>')
        parts.append(text(position(tick), bottom + 14, f"{tick}x", "middle"))
    for row, (label, by_mode) in enumerate(ratios.items()):
        top = TOP + row * row_height
        parts.append(text(LABEL_WIDTH - 10, top + 2 * BAR - 3, label, "end"))
        for index, (mode, ratio) in enumerate(by_mode.items()):
            left, right = sorted((position(1), position(ratio)))
            y, width = top + index * BAR, max(right - left, 1.5)
            size = f'width="{width:.1f}" height="{BAR - 2}"'
            parts.append(f'<rect x="{left}" y="{y}" {size} fill="{COLOURS[mode]}"/>')
            parts.append(text(round(left + width + 4, 1), y + BAR - 3, f"{ratio:.2f}"))
    size = f'width="{LABEL_WIDTH + PLOT_WIDTH + 50}" height="{bottom + 24}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} style="font: 12px sans-serif">'
    path.write_text("\n".join([head, *parts, "</svg>\n"]), encoding="utf-8")
