"""Precision against recall, as an SVG image that needs no font, style sheet or script from elsewhere."""

import re
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from itertools import cycle

from twlearn.measuring.measures import Measures, area

Point = tuple[float, float]
"""Recall and reduced precision."""

_WIDTH, _HEIGHT = 820, 460
_LEFT, _RIGHT, _TOP, _BOTTOM = 64, 540, 48, 404
_LEGEND, _LEGEND_ROW = 564, 26
_NAME_LENGTH = 24
_INK, _GRID = "#222222", "#e2e2e2"
# Colours from Okabe and Ito's palette for colour-blind readers. The dashes tell curves apart in print.
_STYLES = (
    ("#0072b2", "none"),
    ("#d55e00", "7 3"),
    ("#009e73", "2 3"),
    ("#cc79a7", "9 3 2 3"),
    ("#e69f00", "4 4"),
    ("#56b4e9", "12 4"),
    ("#666666", "1 4"),
)
_PRECISION_AXES = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0)
_NOT_IN_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


def precision_recall_svg(
    curves: Mapping[str, Sequence[Measures]],
    operating_point: Measures | None = None,
    title: str = "Precision against recall",
) -> str:
    """Draw each named curve as the steps whose area is measured, the first one boldest and on top.

    The result is one `<svg>` element without ids, so it serves both as a file and inside an HTML page.
    """
    marked = _points([operating_point] if operating_point else [])
    points = {name: _points(curve) for name, curve in curves.items()}
    highest = max((precision for some in (marked, *points.values()) for _, precision in some), default=1.0)
    top = next(limit for limit in _PRECISION_AXES if limit >= highest)
    height = max(_HEIGHT, _TOP + _LEGEND_ROW * (len(curves) + 2))

    drawn: list[str] = []
    legend = [_text(_WIDTH - 16, _TOP, "Area", "end")]
    for place, (name, (colour, dashes)) in enumerate(zip(curves, cycle(_STYLES)), 1):
        stroke = f'fill="none" stroke="{colour}" stroke-width="{3 if place == 1 else 1.8}" stroke-dasharray="{dashes}"'
        drawn[:0] = _curve(points[name], top, colour, stroke)
        y = _TOP + _LEGEND_ROW * place
        shown = name if len(name) <= _NAME_LENGTH else name[: _NAME_LENGTH - 1] + "…"
        legend += [f'<path d="M{_LEGEND} {y - 4}h32" {stroke}/>', _dot(_LEGEND + 16, y - 4, colour)]
        legend += [_text(_LEGEND + 40, y, shown), _text(_WIDTH - 16, y, f"{area(curves[name]):.3f}", "end")]
    for recall, precision in marked:
        y = _TOP + _LEGEND_ROW * (len(curves) + 1)
        drawn.append(_ring(_x(recall), _y(precision / top)))
        legend += [_ring(_LEGEND + 16, y - 4), _text(_LEGEND + 40, y, "operating point")]

    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {height}" width="{_WIDTH}" '
            f'height="{height}" role="img" font-family="sans-serif" font-size="13" fill="{_INK}">',
            f"<title>{_escaped(title)}</title>",
            f'<rect width="{_WIDTH}" height="{height}" fill="#ffffff"/>',
            f'<g font-size="15" font-weight="bold">{_text(_LEFT, 26, title)}</g>',
            *_axes(top),
            *drawn,
            *legend,
            "</svg>\n",
        ]
    )


def _points(curve: Sequence[Measures]) -> list[Point]:
    return [(point.recall or 0.0, point.reduced_precision or 0.0) for point in curve if point.predictions]


def _curve(points: list[Point], top: float, colour: str, stroke: str) -> Iterator[str]:
    """Only the points that add to the area are drawn."""
    corners: list[Point] = []
    for recall, precision in sorted(points, key=lambda point: point[::-1], reverse=True):
        if not corners or recall > corners[-1][0]:
            corners.append((recall, precision))
    pixels = [(_x(recall), _y(precision / top)) for recall, precision in corners]
    if pixels:
        yield f'<path d="M{_LEFT} {pixels[0][1]}{"".join(f"V{y}H{x}" for x, y in pixels)}" {stroke}/>'
    yield from (_dot(x, y, colour) for x, y in pixels)


def _axes(top: float) -> Iterator[str]:
    for share in (step / 5 for step in range(6)):
        x, y = _x(share), _y(share)
        yield f'<path d="M{x} {_TOP}V{_BOTTOM}M{_LEFT} {y}H{_RIGHT}" stroke="{_GRID}"/>'
        yield _text(x, _BOTTOM + 20, f"{share:g}", "middle")
        yield _text(_LEFT - 8, y + 4, f"{share * top:g}", "end")
    yield f'<path d="M{_LEFT} {_TOP}V{_BOTTOM}H{_RIGHT}" fill="none" stroke="{_INK}"/>'
    yield _text(_x(0.5), _BOTTOM + 42, "Recall", "middle")
    yield f'<g transform="rotate(-90)">{_text(-_y(0.5), 16, "Reduced precision", "middle")}</g>'


def _x(share: float) -> float:
    return round(_LEFT + share * (_RIGHT - _LEFT), 1)


def _y(share: float) -> float:
    return round(_BOTTOM - share * (_BOTTOM - _TOP), 1)


def _dot(x: float, y: float, colour: str) -> str:
    return f'<circle cx="{x}" cy="{y}" r="3" fill="{colour}"/>'


def _ring(x: float, y: float) -> str:
    return f'<circle cx="{x}" cy="{y}" r="8" fill="none" stroke="{_INK}" stroke-width="2"/>'


def _text(x: float, y: float, text: str, anchor: str = "start") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{_escaped(text)}</text>'


def _escaped(text: str) -> str:
    return escape(_NOT_IN_XML.sub("\ufffd", text))
