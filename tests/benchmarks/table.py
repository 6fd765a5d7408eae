"""The one table that `make bench` prints, in Markdown."""

from typing import NamedTuple

MOST_GROWTH = 12  # in time and in memory, for ten times the input


class Row(NamedTuple):
    workload: str
    measure: str
    deputy: str
    beside: str = ""
    ratio: str = ""
    target: str = ""


def figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def against(workload, measure, ours, peer, theirs, target=None, *, is_rate=False):
    """The ratio says how many times better Deputy is."""
    ratio = ours / theirs if is_rate else theirs / ours
    goal = _goal(f"≥ {target}", ratio >= target) if target else ""
    return Row(workload, measure, figure(ours), f"{peer}: {figure(theirs)}", f"{ratio:.1f}", goal)


def tenfold(workload, usual, large):
    """Each of the two is a dict of figures by their units."""
    growth = [large[unit] / usual[unit] for unit in usual]
    small, big = (" / ".join(map(figure, figures.values())) for figures in (usual, large))
    ratios = " / ".join(f"{ratio:.1f}" for ratio in growth)
    goal = _goal(f"≤ {MOST_GROWTH}", max(growth) <= MOST_GROWTH)
    return Row(workload, " / ".join(usual), small, f"Tenfold: {big}", ratios, goal)


def _goal(text, is_met):
    return text if is_met else f"{text}, **missed**"


def print_table(rows):
    """Each row as soon as it has been measured."""
    print("|", " | ".join(name.title() for name in Row._fields), "|")
    print("|---" * len(Row._fields) + "|")
    for row in rows:
        print("|", " | ".join(row), "|", flush=True)
