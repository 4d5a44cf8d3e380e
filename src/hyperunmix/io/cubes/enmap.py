"""EnMAP products: `*-SPECTRAL_IMAGE` beside `*-METADATA.XML`."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from hyperunmix.errors import UnmixError
from hyperunmix.io.cubes.calibration import per_band
from hyperunmix.io.cubes.stored import StoredCube
from hyperunmix.io.failures import reading

_IMAGE = re.compile(r"(?i)(.*)SPECTRAL_IMAGE(?:_(VNIR|SWIR))?(?:_COG)?\.(?:tiff?|bsq|bil|bip|jp2|jpg2)")
_METADATA = "METADATA.XML"
_L2A_FILL = -32768.0


def find_metadata(image: Path) -> Path | None:
    match = _IMAGE.fullmatch(image.name)
    if match is None:
        return None
    wanted = match[1].upper() + _METADATA
    return next((path for path in image.parent.iterdir() if path.name.upper() == wanted), None)


def find_image(path: Path) -> Path | None:
    """The one image of a product, from the product's folder or its metadata file."""
    if not path.is_dir() and not path.name.upper().endswith(_METADATA):
        return None
    images = [
        file for file in (path if path.is_dir() else path.parent).iterdir() if _IMAGE.fullmatch(file.name)
    ]
    images = [image for image in images if path.is_dir() or find_metadata(image) == path]
    if len(images) > 1:
        raise UnmixError(f"{path} goes with several images, such as {min(images).name}; give one of them")
    return images[0] if images else None


def add_metadata(cube: StoredCube) -> None:
    """Describe the bands from the metadata beside the image, if it is an EnMAP product's."""
    metadata = find_metadata(cube.files[0])
    if metadata is None:
        return
    from xml.etree import ElementTree

    with reading(metadata, "EnMAP metadata"):
        root = ElementTree.parse(metadata).getroot()
        bands = root.findall("{*}specific/{*}bandCharacterisation/{*}bandID")
        count = cube.pixels.shape[-1]
        # At level 1B each detector has an image of its own, and the list runs through both.
        if "IMAGE_VNIR" in cube.files[0].name.upper():
            bands = bands[:count]
        elif "IMAGE_SWIR" in cube.files[0].name.upper():
            bands = bands[-count:]
        if len(bands) != count:
            raise UnmixError(
                f"{cube.name} has {count} bands, but {metadata.name} lists {len(bands)}; use its own"
            )
        centres, widths, gain, offset = (
            np.array([float(band.findtext("{*}" + tag, "")) for band in bands])
            for tag in ("wavelengthCenterOfBand", "FWHMOfBand", "GainOfBand", "OffsetOfBand")
        )
    cube.bands = replace(cube.bands, wavelengths=centres, fwhm=widths, unit="nm")
    if not cube.calibration.rescales:
        cube.calibration = replace(cube.calibration, gain=per_band(gain, 1.0), offset=per_band(offset, 0.0))
    cube.calibration = replace(cube.calibration, fills=cube.calibration.fills or (_L2A_FILL,))
    cube.files.append(metadata)
    cube.notes.append(f"EnMAP, with bands described by {metadata.name}")
