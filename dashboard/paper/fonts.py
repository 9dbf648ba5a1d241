"""The font of the print style, and a way to put it inside an SVG."""

import base64
import io
from importlib.resources import files
from xml.etree import ElementTree

# All four have the same widths, so a layout that was measured in one holds in the others.
FAMILY = "Arimo, Arial, Helvetica, 'Liberation Sans', sans-serif"
_OTHER_WEIGHTS = ["avar", "fvar", "gvar", "HVAR", "MVAR", "STAT"]  # Without these tables the regular weight is left.


def with_font(svg: bytes) -> bytes:
    """Embed Arimo's glyphs for the SVG's own text, which stays text that can be edited."""
    from fontTools import subset
    from fontTools.ttLib import TTFont

    whole = files("fontpkg_arimo") / "files" / "Arimo[wght].ttf"
    font, packed = TTFont(io.BytesIO(whole.read_bytes()), recalcTimestamp=False), io.BytesIO()
    options = subset.Options(name_IDs=["*"])  # The names hold the copyright and the licence.
    options.drop_tables += _OTHER_WEIGHTS
    subsetter = subset.Subsetter(options)
    subsetter.populate(text="".join(ElementTree.fromstring(svg).itertext()))
    subsetter.subset(font)
    font.flavor = "woff"
    font.save(packed)
    face = b"@font-face{font-family:Arimo;src:url(data:font/woff;base64,%s)}" % base64.b64encode(packed.getvalue())
    return svg.replace(b">", b"><style>%s</style>" % face, 1)
