"""The results as a Markdown table."""

from dataclasses import dataclass

from .cases import Case
from .lineup import LABELS


@dataclass(frozen=True)
class Row:
    case: Case
    figures: dict[str, float]
    """By server, the median of its rounds."""

    def ratio(self, peer: str) -> float:
        return self.figures["toolrack"] / self.figures[peer]


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}"


def verdicts(row: Row) -> str:
    def verdict(peer: str) -> str:
        text = f"{row.ratio(peer):.2f} of {LABELS[peer]} (≤ {row.case.targets[peer]})"
        return text if row.ratio(peer) <= row.case.target(peer) else f"**{text}: missed**"

    return "; ".join(verdict(peer) for peer in row.case.targets if peer in row.figures)


def servers_in(rows: list[Row]) -> list[str]:
    return [name for name in LABELS if any(name in row.figures for row in rows)]


def table(rows: list[Row]) -> str:
    servers = servers_in(rows)
    lines = [
        ["Case", "Unit", *(LABELS[name] for name in servers), "toolrack's ratio (target)"],
        ["---", "---", *["--:"] * len(servers), "---"],
    ]
    for row in rows:
        cells = [number(row.figures[name]) if name in row.figures else "" for name in servers]
        lines.append([row.case.title, row.case.unit, *cells, verdicts(row)])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
