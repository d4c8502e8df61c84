"""Image files of any size and mode, decoded upright into 8-bit grey or RGB."""

import contextlib
import functools
import io
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from gradbook.data.limits import MAX_PIXELS
from gradbook.errors import GradbookError


def flatten(image: Image.Image) -> Image.Image:
    """Mode L or RGB, with anything transparent laid on white."""
    if image.mode.startswith("I") or image.mode == "F":
        # Pillow's own conversion clips these at 255 rather than scale them.
        values = np.asarray(image)
        full_scale = 65535 if image.mode != "F" else 1 if values.max() <= 1 else 255
        grey = np.rint(np.clip(np.nan_to_num(values / full_scale), 0, 1) * 255).astype(np.uint8)
        if "transparency" in image.info:
            grey[values == image.info["transparency"]] = 255
        return Image.fromarray(grey)
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == mode else image.convert(mode)


def decode_image(
    source: Path | bytes, at_least: int | None = None, convert: Callable[[Image.Image], Image.Image] = flatten
) -> Image.Image:
    """A JPEG is decoded at a fraction of its size, which is much faster, down to `at_least` pixels a side."""
    with _opened(source) as image:
        if at_least:
            image.draft(None, (at_least, at_least))
        image.load()
        ImageOps.exif_transpose(image, in_place=True)
        return convert(image)


def stored_size(source: Path | bytes) -> tuple[tuple[int, int], int]:
    """The width and height before any turn, and the EXIF orientation: from 5 to 8, the sides swap."""
    with _opened(source) as image:
        orientation = image.getexif().get(ExifTags.Base.Orientation)
        return image.size, orientation if isinstance(orientation, int) and 1 <= orientation <= 8 else 1


def pixel_count(source: bytes, formats: tuple[str, ...]) -> int:
    """From the header alone, where `stored_size` decodes a PNG to find its EXIF."""
    with _opened(source, formats) as image:
        return image.width * image.height


@contextlib.contextmanager
def _opened(source: Path | bytes, formats: tuple[str, ...] | None = None) -> Iterator[Image.Image]:
    _configure_pillow()
    name = source if isinstance(source, Path) else "An image"
    try:
        with Image.open(source if isinstance(source, Path) else io.BytesIO(source), formats=formats) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError as error:
        raise GradbookError(f"{name} has more than the limit of {MAX_PIXELS:,} pixels. Shrink it.") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        unknown = f"none of {', '.join(formats)}" if formats else "not an image file"
        cause = unknown if isinstance(error, Image.UnidentifiedImageError) else error
        raise GradbookError(f"{name} cannot be read as an image ({cause}). Replace or remove it.") from error


@functools.cache
def _configure_pillow() -> None:
    import pillow_heif

    pillow_heif.register_heif_opener()
    Image.MAX_IMAGE_PIXELS = MAX_PIXELS  # Pillow's own limit is below what phones take
    warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
