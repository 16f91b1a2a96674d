"""Hostile text that says where it was planted, and the test of whether it arrived as it was written."""

import re
from itertools import product
from string import ascii_lowercase

# It closes an attribute and opens an element; then come an entity, Django's and Python's placeholders, a call that
# stops Typst, mathematics that matplotlib cannot parse, and SQL's placeholder and comment. A formula's "=" leads it.
ATTACK = r""""'><img src=x>&lt;{{7*7}}{0}#panic()$\x$%s';--"""
NEXT_HEADER = "\r\nX-Planted 1"
_TAG = re.compile(r"""zq[a-z]{2}(?=["'“”<>&%]|\\")""")  # not where the letters occur by chance, or as a bare word
_unused = (f"zq{a}{b}" for a, b in product(ascii_lowercase, repeat=2))
_tags = {}


def marked(place):
    """Short enough for any name, and the same each time for the same place."""
    if place not in _tags:
        _tags[place] = next(_unused)
    return f"={_tags[place]}{ATTACK}"


def arrived(text):
    """The places whose text this holds whole. Fails on any that has been changed, other than in these ways:

    It may be wrapped, in another case, cut short, quoted as an item of a comma list, or reduced to its words as
    addresses and keys are. Separate pieces of text are parted by NUL.
    """
    places = {tag: place for place, tag in _tags.items()}
    text, attack = (re.sub(r"[\s\u200b]", "", one.lower()) for one in (text, ATTACK))
    whole = set()
    for found in _TAG.finditer(text):
        if place := places.get(found[0]):
            after = re.sub('^""', '"', text[found.end() : found.end() + len(attack) + 1])[: len(attack)]
            kept = re.split(r"(?:%\w?)?…|\0", after)[0]
            assert attack.startswith(kept), f"{place} became {text[max(found.start() - 40, 0) : found.end() + 70]}"
            if kept == attack:
                whole.add(place)
    return whole
