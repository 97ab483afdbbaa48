"""Loading, resizing and augmentation of the network's input images."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance, ImageOps

from foredune.errors import UserError
from foredune.io.images import decode_image

# The published method names the operations, but not their strengths. A smaller crop could exclude
# the bar.
_MIN_CROP_AREA, _MAX_ASPECT_RATIO, _MAX_GAIN, _SOLARISE_PROBABILITY = 0.6, 4 / 3, 1.4, 0.1
_FILTER = Image.Resampling.BILINEAR


def augment_image(image: Image.Image, size: int, rng: np.random.Generator) -> Image.Image:
    area = rng.uniform(_MIN_CROP_AREA, 1)
    aspect_ratio = _MAX_ASPECT_RATIO ** rng.uniform(-1, 1)
    extent = np.minimum(np.sqrt([area * aspect_ratio, area / aspect_ratio]), 1) * image.size
    left, top = rng.uniform(0, 1, 2) * (image.size - extent)
    right, bottom = np.minimum(extent + np.array([left, top]), image.size)
    image = image.resize((size, size), _FILTER, (left, top, right, bottom))
    for enhancer in (ImageEnhance.Contrast, ImageEnhance.Brightness):
        image = enhancer(image).enhance(_MAX_GAIN ** rng.uniform(-1, 1))
    if rng.random() < _SOLARISE_PROBABILITY:
        image = ImageOps.solarize(image, int(rng.integers(192, 256)))
    return image


@dataclass(frozen=True)
class ImageLoader:
    directory: Path
    crop: Sequence[float]
    size: int

    def load_pixels(
        self, name: str, sha256: str, augmentation_seed: Sequence[int] = ()
    ) -> np.ndarray:
        """Return 8-bit RGB pixels. `augmentation_seed` and `sha256` seed the augmentation."""
        path = self.directory / name
        content = path.read_bytes() if path.is_file() else b""
        if hashlib.sha256(content).hexdigest() != sha256:
            raise UserError(f"{path}: changed while the study ran. Run it again.")
        image = decode_image(content, self.crop, self.size)
        if augmentation_seed:
            rng = np.random.default_rng([int(sha256[:16], 16), *augmentation_seed])
            return np.asarray(augment_image(image, self.size, rng))
        return np.asarray(image.resize((self.size, self.size), _FILTER))
