"""Draws the README's picture: CLICOLOR_FORCE=1 breaker demo | python3 docs/picture.py >docs/finding.svg"""

import re
import sys
from html import escape

STYLES = {
    "1": "font-weight:bold",
    "2": "fill:#9aa4af",
    "4": "text-decoration:underline",
    "31": "fill:#ff7b72",
    "32": "fill:#7ee787",
    "33": "fill:#e3b341",
}
CODE = re.compile(r"\x1b\[(\d+)m")
CELL_WIDTH, LINE_HEIGHT, MARGIN = 7.9, 19, 16


def spans(line: str) -> str:
    drawn, styles = "", list[str]()
    for position, piece in enumerate(CODE.split(line)):
        if position % 2:
            styles = [*styles, STYLES[piece]] if piece in STYLES else []
        elif piece:
            drawn += f'<tspan style="{";".join(styles)}">{escape(piece)}</tspan>'
    return drawn


def main() -> None:
    _, headline, heading, first_finding, *_ = sys.stdin.read().split("\n\n")
    lines = f"$ breaker demo\n\n{headline}\n\n{heading}\n\n{first_finding}".splitlines()
    width = round(CELL_WIDTH * max(len(CODE.sub("", line)) for line in lines)) + 2 * MARGIN
    height = LINE_HEIGHT * len(lines) + 2 * MARGIN
    print(f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" fill="#e6edf3"')
    print('font-family="Menlo, Consolas, DejaVu Sans Mono, monospace" font-size="13">')
    print('<rect width="100%" height="100%" rx="8" fill="#161b22"/>')
    for number, line in enumerate(lines, 1):
        print(f'<text x="{MARGIN}" y="{MARGIN + LINE_HEIGHT * number - 5}" xml:space="preserve">{spans(line)}</text>')
    print("</svg>")


if __name__ == "__main__":
    main()
