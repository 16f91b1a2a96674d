"""Invented names of streets, places and people."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import polars as pl

from dmap.demo.city.dice import Dice


def _words(text: str) -> list[str]:
    return text.split()


PLAIN = _words(
    "Acorn Anvil Aspen Badger Banner Beacon Bellows Bittern Bobbin Canal Caraway Cedar Chandler Chestnut Cobalt Comet "
    "Compass Cooper Curlew Cypress Dahlia Drover Eclipse Falcon Ferry Foundry Garnet Ginger Granary Harvest Hawthorn "
    "Heron Hickory Indigo Jasper Juniper Kestrel Lantern Laurel Linden Magnolia Magpie Mallard Market Meridian "
    "Mulberry Nutmeg Orchard Osprey Paddock Pewter Pioneer Plover Poplar Prairie Quarry Quince Saddler Saffron Sextant "
    "Sparrow Spruce Sycamore Tanner Teasel Thimble Topaz Trestle Tulip Velvet Walnut Warbler Weaver Yarrow Zephyr"
)
HEADS = _words(
    "Alder Amber Apple Ash Barley Birch Black Bramble Briar Bright Cinder Clover Copper Crane Crow Deer Dove Eagle Elm "
    "Fair Fern Finch Flint Fox Frost Glen Gold Green Hazel Heather High Holly Honey Iron Ivy King Lark Long Maple "
    "Marsh Mill Mist Moon Moss Nettle Oak Otter Owl Pepper Pine Plum Rain Raven Reed Rose Rush Sage Silver Snow Spring "
    "Star Stone Summer Swan Thistle Thorn Timber Wheat Willow Wolf"
)
TAILS = _words(
    "bank borough bourne bridge brook bury castle chase cliff combe crest croft dale fall field ford gate grove haven "
    "hill holm hurst land leigh mead mere mont path pool port ridge shaw shire side stead thorpe ton vale view ward "
    "water well wick wood worth"
)
GIVEN = [a + b for a, b in product(
    _words("Al Bel Cor Dav El Fen Gal Hal Is Jor Kel Lum Mar Nor Ol Pel Quin Ros Sel Tam Ul Ves Wil Yor Zan"),
    _words("a an ara ek en etta ia ic in io is o on ora us ette"),
)]  # fmt: skip
FAMILY = [
    a + b for a, b in product(_words("Demo Dummy Fable Faux Fib Mock Myth Proxy Sample Sham Specimen Test"), TAILS)
]


def proper_names(rng: np.random.Generator) -> Iterator[str]:
    """Distinct names, the plain ones first."""
    yield from rng.permutation(PLAIN).tolist()
    yield from rng.permutation([head + tail for head, tail in product(HEADS, TAILS)]).tolist()
    yield from rng.permutation([f"{head} {word}" for head, word in product(HEADS, PLAIN)]).tolist()


def ordinal(number: int) -> str:
    ending = "th" if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{ending}"


def person_names(people: Dice) -> pl.Series:
    def pick(purpose: str, words: list[str]) -> pl.Series:
        return pl.Series(words).gather(people.below(purpose, len(words)))

    return pick("given", GIVEN) + " " + pick("initial", list("ABCDEFGHJKLMNPRSTVW")) + ". " + pick("family", FAMILY)


def mistype(name: str, rng: np.random.Generator) -> str:
    """A letter dropped, doubled or swapped with the next. Numbered and very short names are left alone."""
    if name[0].isdigit() or len(name) < 5:
        return name
    at = int(rng.integers(2, len(name) - 1))
    before, letter, after = name[:at], name[at], name[at + 1 :]
    return before + (after, letter * 2 + after, after[0] + letter + after[1:])[rng.integers(3)]
