"""A first guess at what a source's code means, from its wording. An admin has the last word."""

from dataclasses import dataclass

CATEGORIES: dict[str, tuple[str, ...]] = {"Other": ()}


@dataclass(frozen=True)
class Suggestion:
    category: str
    groups: list[str]
    initiator: str


def suggest(text: str, is_call: bool) -> Suggestion:
    return Suggestion("Other", [], "citizen")
