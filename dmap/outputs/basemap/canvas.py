"""Drawing in CSS pixels, y downwards, straight on matplotlib's Agg renderer: a Figure costs more than a tile does."""

import io
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import shapely
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.colors import to_rgba
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Affine2D
from numpy.typing import NDArray
from PIL import Image, ImageOps

NARROWING = 0.9  # DejaVu Sans, which matplotlib ships, is wide for a map


class Canvas:
    def __init__(self, width: int, height: int, density: int, ground: str | None = None) -> None:
        self.density = density
        self._renderer = RendererAgg(width * density, height * density, 72 * density)
        self._transform = Affine2D().scale(density, -density).translate(0, height * density)
        self._pixels = np.asarray(self._renderer.buffer_rgba())
        if ground:
            self._pixels.view(np.uint32)[:] = np.frombuffer(bytes.fromhex(f"{ground[1:]}ff"), np.uint32)

    def draw(
        self,
        path: Path,
        fill: str | None = None,
        line: str | None = None,
        width: float = 1,
        *,
        opacity: float = 1,
        hatch: str | None = None,
        dashed: bool = False,
    ) -> None:
        if not len(path):
            return
        pen = self._renderer.new_gc()
        pen.set_foreground(to_rgba(line or "none", opacity), isRGBA=True)
        pen.set_linewidth(width if line else 0)
        pen.set_capstyle("round")
        pen.set_joinstyle("round")
        pen.set_snap(False)  # snapping would shift a line differently in neighbouring tiles
        if dashed:
            pen.set_dashes(0, [5, 5])
        if hatch:
            pen.set_hatch("//////")
            pen.set_hatch_color(to_rgba(hatch))
            pen.set_hatch_linewidth(0.7)
        path.should_simplify = False
        self._renderer.draw_path(pen, path, self._transform, to_rgba(fill, opacity) if fill else None)

    def write(self, text: str, x: float, y: float, size: float, colour: str, align: float = 0, style: str = "") -> None:
        """`y` is the middle of the line; `align` is the share of the text that lies left of `x`."""
        letters = lettering(text, style)
        at = letters.vertices * size + (x + (0.5 - align) * letters.width * size, y)
        self.draw(Path(at, letters.codes), colour)

    def paste(self, other: "Canvas", x: int, y: int) -> None:
        height, width, _ = other._pixels.shape
        self._pixels[y * self.density :, x * self.density :][:height, :width] = other._pixels

    def copy(self) -> "Canvas":
        height, width, _ = self._pixels.shape
        twin = Canvas(width // self.density, height // self.density, self.density)
        twin.paste(self, 0, 0)
        return twin

    def png(self, effort: int = 6, trim: int = 0) -> bytes:
        picture, file = ImageOps.crop(Image.fromarray(self._pixels), trim * self.density), io.BytesIO()
        if self._pixels[..., 3].min() == 255:
            picture = picture.convert("RGB")
        picture.save(file, "PNG", compress_level=effort, dpi=(96 * self.density,) * 2)
        return file.getvalue()


class Lettering(NamedTuple):
    """The outline of a text of size 1, centred on the origin."""

    vertices: NDArray
    codes: NDArray
    width: float


@lru_cache(maxsize=4096)
def lettering(text: str, style: str = "") -> Lettering:
    """`style` is "", "bold" or "italic"."""
    font = FontProperties(
        family=["DejaVu Sans"],
        style="oblique" if style == "italic" else "normal",
        weight="bold" if style == "bold" else "normal",
    )
    outline, listed = text_to_path.get_text_path(font, " ".join(text.split()), ismath=False)
    vertices, codes = np.reshape(outline, (-1, 2)) / text_to_path.FONT_SCALE, np.array(listed, np.uint8)
    if not (inked := codes != Path.CLOSEPOLY).any():
        return Lettering(np.zeros((0, 2)), codes[:0], 0)
    left, right = vertices[inked, 0].min(), vertices[inked, 0].max()
    return Lettering((vertices - ((left + right) / 2, 0.35)) * (NARROWING, -1), codes, (right - left) * NARROWING)


def room(text: str, style: str = "") -> float:
    """Its width with no kerning, which is seldom too little and needs no outline to be made."""
    return sum(_advance(letter, style) for letter in text)


@lru_cache(maxsize=4096)
def _advance(letter: str, style: str) -> float:
    return lettering(f"|{letter}|", style).width - lettering("||", style).width


def wrap(text: str, size: float, width: float, style: str = "") -> list[str]:
    """Break a text into lines no wider than `width`, between words where that is enough."""
    lines: list[str] = []
    for word in text.split():
        if lines and room(f"{lines[-1]} {word}", style) * size <= width:
            lines[-1] += f" {word}"
        elif room(word, style) * size <= width:
            lines.append(word)
        else:
            fits = max(int(width / size), 1)
            lines += [word[start : start + fits] for start in range(0, len(word), fits)]
    return lines


def parts(shapes: NDArray | shapely.Geometry, dimension: int) -> NDArray:
    """The single points (0), lines (1) or polygons (2) among shapes of any kind."""
    single = shapely.get_parts(shapely.get_parts(shapes))
    return single[(shapely.get_dimensions(single) == dimension) & ~shapely.is_empty(single)]


def line_path(lines: NDArray) -> Path:
    vertices, owner = shapely.get_coordinates(lines, return_index=True)
    return Path(vertices, np.where(np.diff(owner, prepend=-1), Path.MOVETO, Path.LINETO))


def polygon_path(polygons: NDArray) -> Path:
    """Agg fills by winding number, so holes must run against their shells."""
    return line_path(shapely.get_rings(shapely.orient_polygons(polygons)))


def stamps(centres: NDArray, shape: Path) -> Path:
    """A copy of a shape at each centre."""
    vertices = (centres[:, None] + shape.vertices).reshape(-1, 2)
    return Path(vertices, np.tile(np.asarray(shape.codes), len(centres)))


def disc(radius: float) -> Path:
    return Path.circle((0, 0), radius)


def outline(corners: Sequence[Sequence[float]] | NDArray) -> Path:
    return Path([*corners, corners[0]], closed=True)


def rectangle(x: float, y: float, width: float, height: float) -> Path:
    return outline([(x, y), (x + width, y), (x + width, y + height), (x, y + height)])
