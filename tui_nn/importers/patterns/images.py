"""PNG, BMP, GIF, JPEG and Netpbm files. Pillow is imported only when one is read."""

import io
import re
import warnings

import numpy as np

from tui_nn.data.arrays import Array
from tui_nn.errors import UserError
from tui_nn.formats.load_result import LoadResult, make_patterns_result
from tui_nn.formats.read_options import ReadOptions
from tui_nn.importers.patterns.resampling import GrayImage, ImageResampler

_MAX_PIXEL_COUNT = 52_000_000  # Takes a 50-megapixel photo; two copies in colour fill 0.4 GB.
_MAX_IMAGE_SIDE = 30_000
_WORKING_SIDE = 1024  # A hairline in the largest picture still shows at this size.
_FILE_SIGNATURE = re.compile(
    rb"\x89PNG|GIF8[79]a|\xff\xd8\xff|BM.{13}\0\0\0"
    rb"|(\xef\xbb\xbf)?P[1-6]((\s|#[^\r\n]*+)++\d+){2}\s",
    re.S,
)


def is_image(content: bytes) -> bool:
    """Return whether `content` starts with the signature of a supported image format."""
    return bool(_FILE_SIGNATURE.match(content))


def read_image(content: bytes, file_name: str, options: ReadOptions) -> LoadResult:
    """Load the image in `content` as one unlabelled sample. `file_name` is not used as a label."""
    try:
        image = decode_image(content)
    except UserError as error:
        raise UserError(f"Cannot read {file_name}: {error.message}", error.hint) from None
    resampler = ImageResampler.infer_from_images([image], options)
    resampler.add_image(image)
    cells = resampler.build_cells(lambda: [None])
    load_result = make_patterns_result(cells, [None], "", resampler.format_notes())
    return resampler.attach_uncropped_cells(load_result)


def decode_image(content: bytes) -> GrayImage:
    """Decode `content` to greyscale, raising UserError if it is corrupt or too large."""
    from PIL.Image import DecompressionBombError

    try:
        with warnings.catch_warnings(action="ignore"):  # Malformed metadata, oversized images
            return _decode_with_pillow(content.removeprefix(b"\xef\xbb\xbf"))
    except DecompressionBombError, MemoryError:
        limit_text = f"{_MAX_PIXEL_COUNT // 10**6} million pixels, or {_MAX_IMAGE_SIDE:,} on a side"
        raise UserError(
            f"The picture is over the limit of {limit_text}.",
            "Resize the image to within that limit.",
        ) from None
    except UserError:
        raise
    except Exception as error:  # Pillow's decoders raise errors of many types.
        raise UserError(
            f"The image of {len(content):,} bytes is corrupt or truncated.",
            "Export it again as PNG, BMP, GIF, JPEG or PPM.",
        ) from error


def _decode_with_pillow(content: bytes) -> GrayImage:
    from PIL import Image, ImageOps

    stream = io.BytesIO(content)
    image: Image.Image = Image.open(stream, formats=("PNG", "BMP", "GIF", "JPEG", "PPM"))
    size, image_format, mode = image.size, image.format, image.mode
    if image.width * image.height > _MAX_PIXEL_COUNT or max(size) > _MAX_IMAGE_SIDE:
        raise Image.DecompressionBombError
    is_photo = image_format in (
        "JPEG",
        "MPO",
    )  # A phone's photo may hold a preview as a second frame.
    is_repeated = image_format == "PPM" and content.count(content[: stream.tell()]) > 1
    if is_repeated or (not is_photo and getattr(image, "is_animated", False)):
        raise UserError(
            f"The {image_format} file contains multiple frames; expected one.",
            "Save each frame as a separate image file.",
        )
    image.draft("L", (_WORKING_SIDE // 2, _WORKING_SIDE // 2))
    ImageOps.exif_transpose(image, in_place=True)
    size = size if (size[0] > size[1]) == (image.width > image.height) else size[::-1]
    is_lossless = not is_photo and not image.has_transparency_data
    if mode.startswith("I") and image.has_transparency_data:
        pixels = np.asarray(image)
        opacity = np.where(pixels == image.info["transparency"], np.uint8(0), np.uint8(255))
        image = Image.fromarray(np.dstack([(pixels >> 8).astype(np.uint8), opacity]))
    elif mode.startswith("I"):
        white = _get_white_level(int(np.asarray(image).max()), (1, 255, 1023, 4095, 65535))
        image = image.convert("F").reduce(-(-max(image.size) // _WORKING_SIDE))
        return GrayImage(1 - np.asarray(image) / white, size, None, is_exact=True)
    target_mode = "RGBA" if image.has_transparency_data else "RGB"
    image = image if image.mode == target_mode else image.convert(target_mode)
    if is_lossless and image_format == "PNG":
        maximum = max(index % 256 for index, count in enumerate(image.histogram()) if count)
        if (white := _get_white_level(maximum, (1, 15, 16, 255))) < 255:
            image = image.point([min(value * 255 // white, 255) for value in range(256)] * 3)
    image = image.reduce(-(-max(image.size) // _WORKING_SIDE))
    grey, alpha = np.asarray(image.convert("LA"), np.float32).transpose(2, 0, 1) / 255
    ink = "dark" if (image_format, mode) == ("PPM", "1") else _infer_ink_from_alpha(grey, alpha)
    # Composite transparent pixels over a background that contrasts with the ink.
    darkness = 1 - grey * alpha if ink == "light" else (1 - grey) * alpha
    is_grey = image.convert("L").convert("RGB").tobytes() == image.convert("RGB").tobytes()
    return GrayImage(darkness, size, ink, is_exact=is_grey and not is_photo)


def _get_white_level(maximum: int, levels: tuple[int, ...]) -> int:
    """Return the lowest of `levels` that is at least `maximum`, the highest pixel value.

    Some files use fewer bits per pixel than their format provides.
    """
    return next((level for level in levels if maximum <= level), levels[-1])


def _infer_ink_from_alpha(grey: Array, alpha: Array) -> str | None:
    """Return the polarity of a single-tone image on a transparent background, or else None."""
    opaque_values = grey[alpha > alpha.max() / 2]
    if alpha.min() > 0 or not opaque_values.size or np.ptp(opaque_values) > 0.4:
        return None
    return "light" if opaque_values.mean() > 0.7 else "dark"
