"""Turns a geobase into the tables of an index. Only building needs shapely; only building and loading need polars."""
