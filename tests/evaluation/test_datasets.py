import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
import scipy.io

from hyperunmix import UnmixError
from hyperunmix.evaluation import datasets, registry

CONTENT = b"hello world\n"
SHA256 = "sha256:" + hashlib.sha256(CONTENT).hexdigest()
GIT_BLOB = "git:3b18e512dba79e4c8300dd08aeb37f8e728b8dad"  # from `git hash-object`


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Registers scene/cube.mat at a loopback server, and returns the list of requests made to it."""
    (tmp_path / "served.mat").write_bytes(CONTENT)
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.path)

    server = HTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def register(checksum, file="served.mat"):
        address = f"http://127.0.0.1:{server.server_port}/{file}"
        registry.entries()["scene/cube.mat"] = registry.Entry(checksum, address)
        return requests

    yield register
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("checksum", [SHA256, GIT_BLOB])
def test_a_file_is_downloaded_once(serve, checksum):
    requests = serve(checksum)
    assert [registry.fetch("scene/cube.mat").read_bytes() for _ in range(2)] == [CONTENT] * 2
    assert len(requests) == 1


@pytest.mark.parametrize(
    ("checksum", "file", "message"),
    [
        ("sha256:00", "served.mat", "wrong checksum"),
        ("git:00", "served.mat", "wrong checksum"),
        (SHA256, "absent.mat", "cannot download"),
    ],
)
def test_a_failed_download_leaves_nothing(serve, tmp_path, checksum, file, message):
    serve(checksum, file)
    with pytest.raises(UnmixError, match=message):
        registry.fetch("scene/cube.mat")
    assert not any(path.is_file() for path in (tmp_path / "downloads").rglob("*"))


def test_the_local_folder_comes_first_and_is_checked(serve, tmp_path):
    requests = serve(SHA256)
    local = tmp_path / "data/scene/cube.mat"
    local.parent.mkdir(parents=True)
    local.write_bytes(CONTENT)
    assert registry.fetch("scene/cube.mat") == local
    local.write_bytes(b"changed")
    with pytest.raises(UnmixError, match="checksum differs"):
        registry.fetch("scene/cube.mat")
    assert not requests and local.read_bytes() == b"changed"


def test_every_file_of_every_dataset_is_registered():
    sources = datasets.DATASETS.values()
    used = {file.format(count) for one in sources for file in one.files for count in one.counts or [0]}
    assert used == set(registry.entries())


@pytest.mark.parametrize(
    ("name", "shape", "count"),
    [
        ("jasper", (100, 100, 198), 4),
        ("samson", (95, 95, 156), 3),
        ("muufl", (90, 90, 64), 5),
        ("urban-crop", (34, 78, 162), 6),
        ("urban-stand-in", (307, 307, 162), 6),
        ("dc-mall-stand-in", (319, 292, 191), 6),
    ],
)
def test_scenes_line_up_with_their_references(real_data, name, shape, count):
    scene = datasets.load(name)
    assert scene["cube"].shape == shape and scene.sizes["endmember"] == count and scene.attrs["credit"]
    assert 0.3 < scene["cube"].max() < 1.2
    # Maps that were folded the wrong way would explain almost none of the cube's variance.
    maps, pixels = (
        scene[part].values.reshape(shape[0] * shape[1], -1)[::7] for part in ("abundances", "cube")
    )
    unexplained = np.linalg.lstsq(maps, pixels)[1].sum() / (len(pixels) * pixels.var(axis=0).sum())
    assert unexplained < 0.4


def test_jasper_is_column_major(real_data):
    raw = scipy.io.loadmat(real_data / "jasper/jasperRidge2_R198.mat")["Y"]
    np.testing.assert_allclose(datasets.load("jasper")["cube"][3, 20], raw[:, 2003] / 5000, rtol=1e-6)


def test_cuprite_and_the_libraries(real_data):
    cuprite = datasets.load("cuprite-crop")
    assert cuprite["endmembers"].shape == (12, 188) and cuprite["cube"].max() == pytest.approx(0.8153)
    for name in ("usgs-1995", "usgs-pruned", "usgs-v7"):
        library = datasets.load(name)
        assert library.sizes["band"] == 224 and 2400 < library["wavelength"].max() < 2600


def test_dc_mall_comes_from_the_users_file(real_data, tmp_path):
    np.save(tmp_path / "dc.npy", np.random.default_rng(0).uniform(0, 9000, (5, 6, 191)))
    scene = datasets.load("dc-mall", path=tmp_path / "dc.npy")
    assert scene["cube"].shape == (5, 6, 191) and "abundances" not in scene
    with pytest.raises(UnmixError, match="file of yours"):
        datasets.load("dc-mall")


def test_counts_and_names_are_checked(real_data):
    assert datasets.load("urban-crop", 4).sizes["endmember"] == 4
    for name, count in [("urban-crop", 7), ("samson", 4), ("jaspar", None)]:
        with pytest.raises(UnmixError):
            datasets.load(name, count)
