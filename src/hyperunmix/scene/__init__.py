"""From a cube to the valid pixels on its good bands, in one scale. Every method works on a `Scene`."""

from hyperunmix.scene.grid import Grid
from hyperunmix.scene.scene import Scene

__all__ = ["Grid", "Scene"]
