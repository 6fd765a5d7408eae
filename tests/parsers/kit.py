"""What the parsers' tests share. FUZZ_EXAMPLES=5000 makes them search, at random and for longer."""

import os

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

quick = settings(
    max_examples=int(os.environ.get("FUZZ_EXAMPLES", 40)),
    derandomize="FUZZ_EXAMPLES" not in os.environ,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
cuts = st.sets(st.integers(0, 300), max_size=12).map(sorted)
ODD = ["", " ", "\n", "\r", "\0", "é", "字", "😀", "²", "٣", "\\", "'", '"', "a", "1"]


def texts(*atoms):
    """Mostly a grammar's own pieces, in any order."""
    piece = st.sampled_from(atoms)
    return st.lists(st.sampled_from([*atoms * (1 + 30 // len(atoms)), *ODD]) | piece, max_size=14).map(
        "".join
    )


def values(*words):
    """JSON whose keys and texts are these words."""
    word = st.sampled_from(words)
    leaves = st.sampled_from([None, True, 0, -1, 1.5, 1e308, 2**64, -(2**70), *ODD[:8]]) | word
    return st.recursive(
        leaves,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(word, inner, max_size=3),
        max_leaves=6,
    )


def cut(whole, edges):
    return [whole[start:end] for start, end in zip([0, *edges], [*edges, None], strict=True)]
