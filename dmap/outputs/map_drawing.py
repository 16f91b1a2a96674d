"""A map's description as a picture for print. Importing this module does not import matplotlib."""

from dmap.outputs.maps import Map


def png(description: Map) -> bytes:
    """Title, base map, marks, legend, scale bar, north arrow and notes: 2,000 pixels wide, and as tall as they need."""
    from dmap.outputs.basemap import sheet

    return sheet.png(description)
