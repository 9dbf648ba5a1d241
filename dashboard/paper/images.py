"""Figures as PDF, SVG or PNG of a true size. Kaleido draws them in a browser that is on this machine, offline."""

import asyncio
import io
import re
import shlex
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib.metadata import requires
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from rarscope.core.data.errors import RarscopeError
from rarscope.dashboard.paper.fonts import with_font
from rarscope.dashboard.paper.print_style import PIXELS_PER_INCH

if TYPE_CHECKING:
    import plotly.graph_objects as go

FORMATS = ("pdf", "svg", "png")
PNG_DPI = 600
_BROWSER_DPI = 96
_OFFLINE = ("--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND")
_BROWSER_FIX = "Install Chrome or Chromium, or run kaleido_get_chrome. To use a certain one, set BROWSER_PATH to it."


def check_can_draw(format: str) -> None:
    """Raise, with the fix, if figures cannot be written in this format on this machine."""
    if format not in FORMATS:
        raise RarscopeError(f"Cannot write figures as '{format}'. Choose one of {', '.join(FORMATS)}.")
    try:
        import fontpkg_arimo  # noqa: F401
        import fontTools  # noqa: F401
        import kaleido  # noqa: F401
        from choreographer.browsers import Chromium
    except ImportError as error:
        raise RarscopeError(f"Writing figures needs the extra 'paper'. Run: {_install_command()}") from error
    if not shutil.which(Chromium.find_browser(skip_local=False) or ""):
        raise RarscopeError(f"Writing figures needs a browser, and none was found. {_BROWSER_FIX}")


def _install_command() -> str:
    """It names the Python that is running, and the packages themselves, so that it works from any folder."""
    listed = (line.partition("; ") for line in requires("rarscope") or ())
    return shlex.join(
        [sys.executable, "-m", "pip", "install", *(name for name, _, when in listed if '"paper"' in when)]
    )


@contextmanager
def browser() -> Iterator[Callable[["go.Figure", str], bytes]]:
    """Give a function from a figure and a format to its file. A browser is slow to start, so one serves many calls."""
    from kaleido import errors

    # A notebook's own thread already runs an event loop.
    with ThreadPoolExecutor(1) as thread:
        runner = asyncio.Runner()

        def run(step: Any) -> Any:
            return thread.submit(runner.run, step).result()

        try:
            opened = run(_opened())
            try:
                yield lambda figure, format: run(_image(opened, figure, format))
            finally:
                run(opened.close())
        except (errors.BrowserFailedError, errors.BrowserClosedError, TimeoutError) as error:
            raise RarscopeError(f"The browser that draws the figures stopped working. {_BROWSER_FIX}") from error
        finally:
            thread.submit(runner.close).result()


async def _opened() -> Any:
    from choreographer.browsers import Chromium
    from kaleido import Kaleido

    class OfflineChromium(Chromium):
        def get_cli(self) -> Sequence[str]:
            return [*super().get_cli(), *_OFFLINE]

    # By default Kaleido fetches MathJax, which would also read a name such as $x$ as a formula.
    plotly = str(files("plotly") / "package_data" / "plotly.min.js")
    return await Kaleido(mathjax=False, plotlyjs=plotly, browser_cls=OfflineChromium)


async def _image(opened: Any, figure: "go.Figure", format: str) -> bytes:
    scale = (PNG_DPI if format == "png" else _BROWSER_DPI) / PIXELS_PER_INCH
    image: bytes = await opened.calc_fig(figure, {"format": format, "scale": scale})
    if format == "svg":
        width, height = (pixels / PIXELS_PER_INCH for pixels in (figure.layout.width, figure.layout.height))
        size = f'width="{width:.3f}in" height="{height:.3f}in"'
        return with_font(re.sub(rb'width="[\d.]+" height="[\d.]+"', size.encode(), image, count=1))
    return _with_resolution(image) if format == "png" else image


def _with_resolution(png: bytes) -> bytes:
    """Without it, LaTeX and word processors take the picture to be over two feet wide."""
    from PIL import Image

    stamped = io.BytesIO()
    Image.open(io.BytesIO(png)).convert("RGB").save(stamped, "PNG", dpi=(PNG_DPI, PNG_DPI))
    return stamped.getvalue()
