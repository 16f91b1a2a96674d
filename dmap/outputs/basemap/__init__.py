"""The base map, drawn from the agency's own geobase. Tiles and printed maps share `drawing.ground` and its names."""
