"""An example's part in a window. Every figure of a window derives from sums of these, so buckets merge.

The names are stored in monitor state: add to them freely, but never change what one means.
"""

from lingdrift.stats.sums import Sums, Terms


def label_terms(outcome: float | None, p: float | None, sample: str | None) -> Terms:
    """`sample` is "random" for a label marked so, "drawn" for one that answers the review sample, else None."""
    if outcome is None:
        return {}
    terms = {"labelled": 1.0, "right": outcome}
    if p is not None:
        terms["labelled:p"] = p
    if sample:
        f = p or 0.0
        moments = {"n": 1.0, "y": outcome, "p": f, "yy": outcome * outcome, "pp": f * f, "yp": outcome * f}
        terms |= {f"{sample}:{name}": value for name, value in moments.items()}
    return terms


def group(sums: Sums, prefix: str) -> Terms:
    """The sums whose names start with `prefix:`, without it."""
    return {name[len(prefix) + 1 :]: value for name, value in sums.items() if name.startswith(f"{prefix}:")}


def mean(sums: Sums, kind: str, name: str) -> float | None:
    count = round(sums.get(f"n:{name}", 0))
    return sums[f"{kind}:{name}"] / count if count else None
