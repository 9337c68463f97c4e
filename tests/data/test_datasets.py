import hashlib
import os
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from deapx import DATASETS, load_dataset
from deapx.data.catalogue import DOWNLOADS

CONTENT = b"30,64,1,1\n41,60,23,2\n"


class Host(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *args):
        pass


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("DEAPX_DATA", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def host(cache, monkeypatch):
    """Serve a small stand-in for "hs" on the loopback interface."""
    with HTTPServer(("127.0.0.1", 0), Host) as server:
        server.body, server.status, server.requests = CONTENT, 200, 0
        url = f"http://127.0.0.1:{server.server_port}/haberman.data"
        source = replace(DOWNLOADS["hs"], url=url, sha256=hashlib.sha256(CONTENT).hexdigest())
        monkeypatch.setitem(DOWNLOADS, "hs", source)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_set_is_downloaded_once_and_quietly(host, cache, capfd):
    for name in ("hs", "HS"):
        X, y = load_dataset(name)
        assert X.iloc[1].to_dict() == {"age": 41, "operation_year": 60, "positive_nodes": 23}
        assert (y.name, y.tolist()) == ("class", [1, 2])
    assert host.requests == 1
    assert (cache / "haberman.data").read_bytes() == CONTENT
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (CONTENT.replace(b"41", b"14"), 200, "wrong checksum"),
        (CONTENT[:10], 200, "download failed"),
        (CONTENT, 404, "download failed"),
    ],
    ids=["wrong checksum", "cut connection", "not found"],
)
def test_a_failed_download_says_what_to_put_where(host, cache, body, status, cause):
    host.body, host.status = body, status
    with pytest.raises(OSError, match=cause) as caught:
        load_dataset("hs")
    assert DOWNLOADS["hs"].url in str(caught.value)
    assert str(cache / "haberman.data") in str(caught.value)
    assert list(cache.iterdir()) == []


def test_a_damaged_copy_is_replaced(host, cache):
    cache.mkdir()
    (cache / "haberman.data").write_bytes(CONTENT[:10])
    assert len(load_dataset("hs")[1]) == 2


def test_a_read_only_cache_is_used_without_the_host(host, cache):
    cache.mkdir()
    (cache / "haberman.data").write_bytes(CONTENT)
    cache.chmod(0o555)
    assert len(load_dataset("hs")[1]) == 2
    assert host.requests == 0


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(ValueError, match=r"'pimaa'.*pima, wbc"):
        load_dataset("pimaa")


def test_descriptions_carry_credit_and_caveats():
    assert "not a diagnosis" in DATASETS["bupa"]
    assert "Wolberg" in DATASETS["wbc"]


@pytest.mark.parametrize(
    ("name", "shape"),
    [("breast_cancer", (569, 30)), ("iris", (150, 4)), ("wine", (178, 13)), ("digits", (1797, 64))],
)
def test_bundled_sets_need_no_cache(cache, name, shape):
    X, y = load_dataset(name)
    assert (X.shape, len(y), cache.exists()) == (shape, shape[0], False)


@pytest.mark.parametrize(
    ("name", "n_features", "counts", "n_missing"),
    [
        ("bio", 41, {"NRB": 699, "RB": 356}, 0),
        ("bt", 4, {0: 570, 1: 178}, 0),
        ("bupa", 6, {1: 145, 2: 200}, 0),
        ("car", 85, {0: 5474, 1: 348}, 0),
        ("gc", 24, {1: 700, 2: 300}, 0),
        ("hs", 3, {1: 225, 2: 81}, 0),
        ("ion", 34, {"g": 225, "b": 126}, 0),
        ("pima", 8, {0: 500, 1: 268}, 0),
        ("wbc", 9, {2: 458, 4: 241}, 16),
    ],
)
def test_the_real_files_have_their_published_counts(name, n_features, counts, n_missing):
    folder = os.environ.get("DEAPX_DATA")
    if not folder or not Path(folder, DOWNLOADS[name].url.rpartition("/")[2]).is_file():
        pytest.skip("DEAPX_DATA does not hold this set's file")
    X, y = load_dataset(name)
    assert X.select_dtypes("number").shape == X.shape == (len(y), n_features)
    assert y.value_counts().to_dict() == counts
    assert X.isna().sum().sum() == n_missing


@pytest.mark.skipif(os.name != "posix", reason="uses file modes")
@pytest.mark.parametrize(("folder_mode", "file_mode"), [(0o755, 0o644), (0o700, 0o600)])
def test_a_download_is_as_readable_as_its_folder(host, cache, folder_mode, file_mode):
    cache.mkdir()
    cache.chmod(folder_mode)
    load_dataset("hs")
    assert (cache / "haberman.data").stat().st_mode & 0o777 == file_mode
