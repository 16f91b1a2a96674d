"""The lines of a legend, and the colours that they choose from."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from analysis import classes

# Of polygons: an "area" has an edge, a "shade" has none, and a "zone" is a faint fill inside a strong edge.
Symbol = Literal[
    "area", "shade", "zone", "hatched", "line", "dashed",
    "circle", "ring", "square", "diamond", "triangle", "star", "cross"
]  # fmt: skip
FILLS = ("area", "shade", "zone", "hatched")
STROKES = ("line", "dashed")
# A point with any other symbol is a disc; one whose key is a fill or a stroke is only its text, the name of an area.
CORNERS = {  # in radii
    "square": [(-0.85, -0.85), (0.85, -0.85), (0.85, 0.85), (-0.85, 0.85)],
    "diamond": [(0, -1.25), (1.25, 0), (0, 1.25), (-1.25, 0)],
    "triangle": [(0, -1.65), (1.5, 0.8), (-1.5, 0.8)],
    "star": [
        (round(r * math.sin(n * math.pi / 5), 2), round(-r * math.cos(n * math.pi / 5), 2))
        for n, r in enumerate([1.7, 0.75] * 5)
    ],
    "cross": [
        corner
        for x, y in ((1, 1), (-1, -1))
        for corner in [
            (-0.5 * x, -1.4 * y),
            (0.5 * x, -1.4 * y),
            (0.5 * x, -0.5 * y),
            (1.4 * x, -0.5 * y),
            (1.4 * x, 0.5 * y),
            (0.5 * x, 0.5 * y),
        ]
    ],
}

# Each ramp runs from weak to strong, on a light ground and on a dark one. They differ in lightness, so that neither
# colour blindness nor a black-and-white printer loses the order.
RISING = (
    ("#fde9b8", "#f9bd6b", "#ee8543", "#cf4b35", "#8c1d33"),
    ("#5e3a52", "#974753", "#c65f48", "#ee9a4d", "#fbdd8f"),
)
FALLING = (
    ("#d5e6f3", "#a0c6e4", "#649fd0", "#3574b3", "#1a4785"),
    ("#2b405c", "#325f8c", "#4585b8", "#74b0db", "#bcdff5"),
)
POINT_COLOURS = (("#1f5fbf", "#85b3f7"), ("#c2410c", "#fb9a5b"), ("#0f766e", "#5ad1c0"), ("#86198f", "#e59bec"))
INK = ("#1b2230", "#e4e8ef")
GREY = ("#6b7485", "#a0aabb")


@dataclass(frozen=True)
class Key:
    """A line of the legend, and the look of every mark that refers to it."""

    label: str
    symbol: Symbol = "circle"
    colour: str = POINT_COLOURS[0][0]
    dark: str = POINT_COLOURS[0][1]  # its colour on the dark base map
    size: float = 0  # in CSS pixels, if not the usual: a line's width, or the radius of a point in the legend


NO_DATA = Key("No data", "hatched", "#a3aab5", "#565f6e")
LEFT_OUT = Key("No data", "area", "#b9bfc9", "#7d8796")  # usually with the reason as its label
ZERO = Key("0", "area", "#ffffff", "#151a22")
# By `Location.precision`. Shape tells them apart, which leaves colour free for something else.
PRECISION_KEYS = {
    "address": Key("Address"),
    "supplied": Key("Supplied coordinates"),
    "place": Key("Named place", "triangle"),
    "intersection": Key("Intersection", "diamond"),
    "interpolated": Key("Estimated along the street", "ring"),
    "block": Key("Somewhere on the block", "square"),
}
OTHER = Key("Other", "circle", *GREY)
_CATEGORY_COLOURS = (*POINT_COLOURS, ("#a16207", "#f2cf5b"), ("#be123c", "#fb8da4"), INK)
_CATEGORY_SYMBOLS: tuple[Symbol, ...] = ("circle", "diamond", "square", "triangle")
MOST_CATEGORIES = len(_CATEGORY_COLOURS)


def of_categories(names: Sequence[str]) -> dict[str, Key]:
    """The first few each get a colour and a shape, so that neither is needed alone. The rest are "Other"."""
    looks = [
        Key(name, _CATEGORY_SYMBOLS[place % len(_CATEGORY_SYMBOLS)], *colours)
        for place, (name, colours) in enumerate(zip(names, _CATEGORY_COLOURS, strict=False))
    ]
    return dict.fromkeys(names, OTHER) | {key.label: key for key in looks}


def of_classes(of_map: Sequence[classes.Class], symbol: Symbol = "area") -> list[Key]:
    below, above = (sum(each.sign == sign for each in of_map) for sign in (-1, 1))
    weakest = 0.3 if symbol in STROKES else 0  # a thin line needs more colour than an area does
    colours = [*steps(FALLING, below, weakest)[::-1], *steps(RISING, above, weakest)]
    return [Key(each.label, symbol, *colours.pop(0)) if each.sign else ZERO for each in of_map]


def steps(ramps: Sequence[Sequence[str]], count: int, weakest: float = 0) -> list[tuple[str, str]]:
    """So many evenly spaced colours, each as a light and a dark one."""

    def at(ramp: Sequence[str], share: float) -> str:
        channels = np.array([list(bytes.fromhex(colour[1:])) for colour in ramp]).T
        return "#" + bytes(round(np.interp(share, np.linspace(0, 1, len(ramp)), one)) for one in channels).hex()

    shares = np.linspace(0, 1, count) if count > 2 else np.linspace(0.25, 0.75, count)
    return [(at(ramps[0], share), at(ramps[1], share)) for share in weakest + (1 - weakest) * shares]
