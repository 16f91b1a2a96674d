"""The one error that is meant for people."""


class Refusal(Exception):
    """DMAP will not do what was asked. The message says what was found and what to do, and is shown as it is."""
