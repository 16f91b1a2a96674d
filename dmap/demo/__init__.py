"""An invented city with known truth."""
