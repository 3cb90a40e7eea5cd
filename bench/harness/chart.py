"""The results as one SVG: a row a case, a dot a peer, on a log scale of multiples of toolrack."""

import math
from html import escape

from .lineup import LABELS
from .report import Row, number, servers_in

WIDTH, LEFT, RIGHT, TOP, ROW_HEIGHT = 900, 340, 870, 84, 24
TICKS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000)
# Okabe and Ito's palette, which stays distinct for colour-blind readers.
COLOURS = {
    "toolrack": "#000000",
    "quiet": "#f0e442",
    "floor": "#999999",
    "litemcp": "#009e73",
    "rmcp": "#d55e00",
    "express": "#cc79a7",
    "typescript": "#0072b2",
    "fastmcp": "#e69f00",
}


def text(x: float, y: float, content: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y + 4:.0f}" {style}>{escape(content)}</text>'


def line(x1: float, y1: float, x2: float, y2: float, colour: str) -> str:
    return f'<path d="M{x1:.0f} {y1:.0f}L{x2:.0f} {y2:.0f}" stroke="{colour}"/>'


def dot(x: float, y: float, server: str) -> str:
    return f'<circle cx="{x:.1f}" cy="{y:.0f}" r="5.5" fill="{COLOURS[server]}" stroke="#fff"/>'


def chart(rows: list[Row]) -> str:
    multiples = [1 / row.ratio(server) for row in rows for server in row.figures]
    low, high = math.log(min(multiples) / 1.3), math.log(max(multiples) * 1.3)
    bottom = TOP + ROW_HEIGHT * len(rows)

    def x_of(multiple: float) -> float:
        return LEFT + (math.log(multiple) - low) / (high - low) * (RIGHT - LEFT)

    title = "Each server's cost as a multiple of toolrack's (log scale; lower is better)"
    parts = [text(16, 20, title, 'font-size="15" font-weight="bold"')]
    x = 22
    for server in servers_in(rows):
        parts += [dot(x, 48, server), text(x + 10, 48, LABELS[server])]
        x += 36 + 6 * len(LABELS[server])
    for tick in TICKS:
        if low <= math.log(tick) <= high:
            colour = "#000" if tick == 1 else "#ddd"
            parts.append(line(x_of(tick), TOP - 12, x_of(tick), bottom - 12, colour))
            parts.append(text(x_of(tick), bottom, f"{tick:g}×", 'text-anchor="middle"'))
    for index, row in enumerate(rows):
        y = TOP + ROW_HEIGHT * index
        own = f"{number(row.figures['toolrack'])} {row.case.unit}"
        parts.append(text(16, y, row.case.title.replace("`", "")))
        parts.append(text(LEFT - 10, y, own, 'text-anchor="end" fill="#555"'))
        parts.append(line(LEFT, y, RIGHT, y, "#eee"))
        parts += [dot(x_of(1 / row.ratio(server)), y, server) for server in row.figures]
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 20}"'
            ' font-family="sans-serif" font-size="12" role="img">',
            f"<title>{escape(title)}</title>",
            '<rect width="100%" height="100%" fill="#fff"/>',
            *parts,
            "</svg>\n",
        ]
    )
