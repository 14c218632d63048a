"""How every table is laid out, and how its figures are spelled."""

from collections.abc import Container, Iterable, Sequence


def table(header: Sequence[str], rows: Iterable[Sequence[str]], text: Container[int] = (-1,)) -> list[str]:
    """Figures are set to the right. The columns in `text` are set to the left; -1 is the last."""
    lines = [header, *rows]
    widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
    sides = ("<" if place in text or place - len(header) in text else ">" for place in range(len(header)))
    layout = "  ".join(f"{{:{side}{width}}}" for side, width in zip(sides, widths, strict=True))
    return [layout.format(*line).rstrip() for line in lines]


def share(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def odds(probability: float | None, interval: tuple[float, float] | None) -> str:
    return "-" if interval is None else f"{probability:.2f} ({interval[0]:.2f}-{interval[1]:.2f})"
