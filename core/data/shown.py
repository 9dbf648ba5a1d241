"""Results that a notebook shows as sentences and tables."""


class Shown:
    """Gives a result its view in Jupyter."""

    def _repr_html_(self) -> str:
        # The views are worded by the layers above the results, so they can be imported only once those exist.
        from rarscope.core.notebook import html_of

        return html_of(self)
