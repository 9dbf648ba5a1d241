"""Results that a notebook shows as sentences and tables."""

from functools import singledispatch
from html import escape


@singledispatch
def html_of(result: object) -> str:
    """Return a result's view. Each needs the layers above the results, so `notebook` registers them."""
    return f"<pre>{escape(repr(result))}</pre>"


class Shown:
    """Gives a result its view in Jupyter."""

    def _repr_html_(self) -> str:
        return html_of(self)
