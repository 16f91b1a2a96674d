"""DMAP: crime mapping and analysis that a police department runs on its own machine."""

__version__ = "0.1.0"
