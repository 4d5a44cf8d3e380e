import hashlib
import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent

# Numba's cache misses an edit to a helper in another file, so this one is named after all the kernels.
_kernels = b"".join(path.read_bytes() for path in sorted(ROOT.glob("src/hyperunmix/kernels/*.py")))
os.environ["NUMBA_CACHE_DIR"] = str(ROOT / ".numba_cache" / hashlib.sha256(_kernels).hexdigest()[:12])


@pytest.fixture(scope="session")
def data():
    """The folder of real scenes and files."""
    folder = Path(os.environ.get("HYPERUNMIX_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no real data at {folder}; set HYPERUNMIX_DATA to its folder")
    return folder
