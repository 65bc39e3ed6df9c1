import hashlib
import io
import subprocess
import zipfile

import pytest

from crs_assets.core.settings.fields import SourceFile
from crs_assets.core.settings.pins import PINS, Pin
from crs_assets.data.sources import Sources, is_pinned_file, parsed_hash
from crs_assets.errors import CrsError, InputError
from crs_assets_tests.support.servers import QuietHandler, serving

CONTENT = bytes(range(256)) * 2000
FILE = SourceFile("set/file.bin")


class Host:
    def __init__(self):
        self.content, self.ranges = CONTENT, []
        self.breaks_after, self.honours_ranges, self.status = None, True, None


@pytest.fixture
def host(monkeypatch):
    host = Host()

    class Handler(QuietHandler):
        def do_GET(self):
            host.ranges.append(asked := self.headers["Range"])
            start = int(asked[6:-1]) if asked and host.honours_ranges else 0
            self.send_response(host.status or (206 if start else 200))
            self.send_header("Content-Length", str(len(host.content) - start))
            self.end_headers()
            self.wfile.write(host.content[start:][: host.breaks_after])

    monkeypatch.setitem(PINS, FILE.name, Pin("o/r/c/file.bin", hashlib.sha256(CONTENT).hexdigest()))
    monkeypatch.setattr("crs_assets.data.sources._PAUSES", (0, 0))
    with serving(Handler) as url:
        monkeypatch.setenv("CRS_MIRROR", url)
        yield host


def test_a_file_is_fetched_once_with_progress(host, home):
    seen = []
    Sources(home).obtain(FILE, lambda done, total, detail: seen.append((done, total)))
    Sources(home).obtain(FILE)
    assert Sources(home).locate(FILE).read_bytes() == CONTENT
    assert (host.ranges, seen[-1]) == ([None], (len(CONTENT), len(CONTENT)))


@pytest.mark.parametrize("honours_ranges", [True, False])
def test_a_broken_download_goes_on_from_where_it_stopped(host, home, honours_ranges):
    host.breaks_after = 1000
    with pytest.raises(CrsError, match="could not be downloaded"):
        Sources(home).obtain(FILE)
    assert not Sources(home).locate(FILE).exists()
    host.breaks_after, host.honours_ranges = None, honours_ranges
    Sources(home).obtain(FILE)
    assert host.ranges == [None, "bytes=1000-", "bytes=2000-", "bytes=3000-"]
    assert Sources(home).locate(FILE).read_bytes() == CONTENT


def test_other_content_is_never_kept(host, home):
    host.content = b"a login page"
    with pytest.raises(CrsError, match="pinned checksum"):
        Sources(home).obtain(FILE)
    assert not [path for path in home.sources.rglob("*") if path.is_file()]


def test_a_file_that_cannot_be_had_is_named_with_its_place(host, home):
    host.status = 404
    with pytest.raises(CrsError, match=rf"set/file\.bin .*HTTP 404.* at {home.sources}/set/file"):
        Sources(home).obtain(FILE)
    assert len(host.ranges) == 1


def test_a_given_file_is_checked_and_not_fetched(host, home, tmp_path, monkeypatch):
    given = tmp_path / "given" / FILE.name
    given.parent.mkdir(parents=True)
    monkeypatch.setenv("CRS_SOURCES", str(tmp_path / "given"))
    given.write_bytes(CONTENT + b"!")
    with pytest.raises(InputError, match=f"{given} is not the pinned file"):
        Sources(home).obtain(FILE)
    given.write_bytes(CONTENT)
    Sources(home).obtain(FILE)
    monkeypatch.delenv("CRS_SOURCES")
    assert Sources(home).locate(FILE).read_bytes() == CONTENT
    assert host.ranges == []


def test_files_of_one_zip_come_from_one_download(host, home, workspace, monkeypatch):
    buffer, members = io.BytesIO(), ["movies.csv", "test.jsonl"]
    with zipfile.ZipFile(buffer, "w") as zipped:
        for member in members:
            zipped.write(workspace.folder / member, member)
    host.content = buffer.getvalue()
    git = subprocess.run(["git", "hash-object", "--stdin"], input=host.content, capture_output=True)
    for member in members:
        parsed = parsed_hash(workspace.folder / member)
        pin = Pin("o/r/c/all.zip", None, git.stdout.decode().strip(), member, parsed)
        monkeypatch.setitem(PINS, f"set/{member}", pin)
    sizes = [Sources(home).obtain(SourceFile(f"set/{member}"))["bytes"] for member in members]
    assert sizes == [(workspace.folder / member).stat().st_size for member in members]
    assert len(host.ranges) == 1


def test_a_file_without_a_known_checksum_must_have_its_number_of_whole_records(
    host, home, monkeypatch
):
    monkeypatch.setitem(PINS, FILE.name, Pin("o/r/c/file.bin", n_records=2))
    for host.content in (b'{"a": 1}\n', b'{"a": 1}\n{"a"', b"<html>"):
        with pytest.raises(CrsError, match="could not be downloaded"):
            Sources(home).obtain(FILE)
    host.content = b'{"a": 1}\n{"a": 2}\n'
    assert Sources(home).obtain(FILE)["bytes"] == len(host.content)


def test_redial_is_checked_by_what_it_says(real_sources, tmp_path):
    name = "redial/test_data.jsonl"
    lines = (real_sources / name).read_text().split("\n")
    (tmp_path / "same.jsonl").write_text("\r\n".join(lines))
    (tmp_path / "other.jsonl").write_text("\n".join(lines[1:]))
    assert is_pinned_file(tmp_path / "same.jsonl", PINS[name])
    assert not is_pinned_file(tmp_path / "other.jsonl", PINS[name])
