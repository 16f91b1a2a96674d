"""Counts by cell, one period ahead. `backtest.run` is the way in."""
