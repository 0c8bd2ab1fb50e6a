"""One plot style, safe for colour-blind readers, and the meaning of its colours."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

STYLE_FILE = Path(__file__).with_name("contest.mplstyle")

DATA = "#222222"
MODEL = "#D55E00"
ESTIMATE = "#0072B2"
NULL = "#56B4E9"
CRITICAL = "#E69F00"
TRUTH = "#009E73"
PUBLISHED = "#CC79A7"
MUTED = "#999999"


@contextmanager
def styled() -> Iterator[None]:
    """Draw in the project's style, as ``with styled():`` or ``@styled()``, then restore yours."""
    import matplotlib.pyplot as plt

    # Start the backend now. Jupyter's changes settings as it starts, and if leaving the style undid
    # those, no later figure would be shown.
    if not plt.get_fignums():
        plt.close(plt.figure())
    with plt.style.context(STYLE_FILE):
        yield


def plain(text: object) -> str:
    r"""Escape text so that matplotlib draws it as it is, not as a formula.

    Examples
    --------
    >>> print(plain("cost in $"))
    cost in \$
    """
    return str(text).replace("$", r"\$")
