"""Tell an amount from its unit, so that 18 eggs is 18, while 5 km is not 5 m and 2ab is not 2."""

import re
from typing import NamedTuple

# Letters that are read as a product of variables, and not as a word.
VARIABLES = r"[xyzw]{2,4}|a?b?c?d?|m?n?|p?q?r?|u?v?|ba|nm|qp|vu|mgh|lwh|nRT"

_SPELLINGS = {
    "$": r"\\?\$|(?:us )?dollars?|usd",
    "€": r"€|\\euro|euros?|eur",
    "£": r"£|\\pounds|gbp",
    "%": r"%|percent|per cent",
    "°": r"\^ ?\\circ|deg|degrees?",
    "m": r"met(?:er|re)s?",
    "km": r"km|kilomet(?:er|re)s?",
    "cm": r"cm|centimet(?:er|re)s?",
    "mm": r"mm|millimet(?:er|re)s?",
    "g": r"grams?",
    "kg": r"kg|kilograms?",
    "mg": r"mg|milligrams?",
    "L": r"l|lit(?:er|re)s?",
    "mL": r"ml|millilit(?:er|re)s?",
    "s": r"secs?|seconds?",
    "min": r"mins?|minutes?",
    "h": r"hrs?|hours?",
    "in": r"inch(?:es)?",
    "ft": r"ft|foot|feet",
    "yd": r"yds?|yards?",
    "mi": r"mi|miles?",
    "lb": r"lbs?|pounds?",
    "oz": r"oz|ounces?",
    "mi / h": r"mph",
    "km / h": r"kph|kmh",
    "/": r"per",
    "C": r"celsius",
    "F": r"fahrenheit",
    "am": r"am",
    "pm": r"pm",
}
_MULTIPLIERS = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_MULTIPLIER = re.compile(rf"(?i)(?<=[\d}}]) ?({'|'.join(_MULTIPLIERS)})s?\b")
_CURRENCY = re.compile(r"(-?) ?(\\?\$|[€£¥₹]|\\euro|\\pounds|Rs\.?|USD) ?(?=-?[\d.]|\\frac)(.+)")
_WORD = r"[^\W\d_]+\.?(?: ?\^ ?\{?-?\d\}?)?"
_AMOUNT_AND_UNIT = re.compile(
    r"(?P<amount>.*?(?:[\d})]|\\pi\b))(?P<gap> ?)"
    rf"(?P<unit>(?:%|\^ ?\\circ|{_WORD})(?:(?: ?(?:/|\\cdot) ?|[ -]){_WORD})*|(?<=\d)_(?:\d|\{{\d+\}}))"
)
# Words that change the amount, or take it back.
_NO_UNIT = re.compile(
    r"(?i)\b(?:or|and|not|plus|minus|than|least|most|\Asquared|\Acubed|factorial|root|sqrt|pi|sin|cos|tan|log|ln"
    r"|half|halves|third\Z|thirds|(?:four|fif|six|seven|eigh|nin|twelf)th(?:s|\Z)|tenths?|hundredths?|thousandths?"
    r"|\w+illion(?:th)?s?|lakhs?|crores?|bn|mil|below zero|(?:times|sec|csc|cot) [a-z])\b"
)
# A lone letter is a unit only in upright type. Even then M, K and k may be multipliers, and i and e are numbers.
_UPRIGHT = re.compile(r"\\(?:text|textrm|mathrm|mbox)\b")
# In italics, a few letters with no vowel are variables after LaTeX, as in \frac{1}{2} mgh. So is the mg of 2mg.
_PRODUCT = re.compile(r".*(?:\\.* ?(?<![A-Za-z\\])[b-df-hj-np-tv-zB-Z]{2,4}|\dmg)\Z")
_LETTER_UNITS = set("mgshlLNJWVACF")
_SHORT_UNITS = {"Hz", "Pa", "eV", "kJ", "kW", "kN", "ms", "st", "nd", "rd", "th", "sq", "cu", "cc", "in"}


class Quantity(NamedTuple):
    amount: str
    unit: str = ""  # Equal units are spelled alike.
    is_certain: bool = True  # False where the unit could be a variable or a multiplier.


def quantity_of(answer: str, *, as_written: str) -> Quantity:
    """Split a tidied answer. `as_written` is the same answer with its fonts."""
    answer = _MULTIPLIER.sub(lambda word: rf" \times {_MULTIPLIERS[word[1].lower()]}", answer)
    if money := _CURRENCY.fullmatch(answer):
        # The sign is the unit, so any words after the amount only describe it.
        rest = quantity_of(money[1] + money[3], as_written=as_written)
        return Quantity(rest.amount if rest.is_certain else money[1] + money[3], _spelled(money[2]))
    found = _AMOUNT_AND_UNIT.fullmatch(answer)
    if found is None or _NO_UNIT.search(found["unit"]):
        return Quantity(answer)
    first = re.split(r"(?<=.)[\W\d]", found["unit"])[0]
    is_upright = bool(_UPRIGHT.search(as_written))
    is_word = bool(found["gap"]) and len(first) > 2 and not re.fullmatch(VARIABLES, first)
    is_symbol = first[0] in "%^_" or first in _SHORT_UNITS or (len(first) > 1 and _spelled(first) in _SPELLINGS)
    is_product = not is_upright and bool(_PRODUCT.match(f"{found['amount']}{found['gap']}{first}"))
    is_letter = first in _LETTER_UNITS and is_upright
    return Quantity(found["amount"], _spelled(found["unit"]), (is_word or is_symbol or is_letter) and not is_product)


def _spelled(unit: str) -> str:
    unit = re.sub(r"[{}.]|\\cdot", "", unit).replace("/", " / ")
    for name, spellings in _SPELLINGS.items():
        unit = re.sub(rf"(?i)(?<!\w)(?:{spellings})(?!\w)", name, unit)
    unit = re.sub(r"(?i)\b(?:square|sq) (\w+)|(\w+) squared", r"\1\2^2", unit)
    unit = re.sub(r"(?i)\b(?:cubic|cu) (\w+)", r"\1^3", unit)
    # Case and a final s matter in a symbol, such as mW or ms, and not in a word.
    unit = re.sub(r"\w{4,}", lambda word: word[0].lower().removesuffix("s"), unit)
    return " ".join(unit.split()).replace(" ^", "^")
