import csv
import hashlib
import http.server
import json
import shutil
import threading
import zipfile
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st
from real import DATA
from support import cli, crop, needs_data, put

import spermorph
from spermorph.data import dataset, download
from spermorph.data.dataset import open_dataset
from spermorph.data.items import Item
from spermorph.data.layout import read_layout
from spermorph.errors import DataError
from spermorph.imaging.decode import encode


@pytest.fixture
def folder(tmp_path):
    for number, name in enumerate(["01_Normal/é 1.PNG", "01_Normal/2.bmp", "Non-Sperm/1.png", "Mine/1.png"]):
        put(tmp_path / "set" / name, encode(crop(seed=number), ".png"))
    for junk in ("Mine/.DS_Store", "Mine/Thumbs.db", "__MACOSX/Mine/._1.png", ".cache/Mine/1.png"):
        put(tmp_path / "set" / junk, b"junk")
    return tmp_path / "set"


def test_folders_and_zips_read_alike(folder, tmp_path):
    bare = shutil.make_archive(tmp_path / "bare", "zip", folder)
    wrapped = shutil.make_archive(tmp_path / "wrapped", "zip", tmp_path, "set")
    for source in (folder, bare, wrapped):
        found = spermorph.inspect(source)
        assert (found["classes"], found["unreadable"]) == ({"Normal": 2, "NotSperm": 1, "Mine": 1}, {})


def test_inspect_names_unreadable_files_duplicates_and_conflicts(folder):
    put(folder / "Mine" / "cut.png", encode(crop(), ".png")[:500])
    put(folder / "Mine" / "copy.bmp", encode(crop(seed=0), ".bmp"))
    done = cli("inspect", folder, "--json")
    found = json.loads(done.stdout)
    assert done.returncode == 1 and list(found["unreadable"]) == ["Mine/cut.png"]
    assert found["duplicates"] == [["01_Normal/é 1.PNG", "Mine/copy.bmp"]]
    assert [entry["label"] for entry in found["conflicts"][0]] == ["Normal", "Mine"]


def test_fold_folders_are_never_pooled():
    paths = [
        f"Boya2/fold{fold}/{'test' if index == fold else 'train'}/{name}/{index}.jpg"
        for fold in (1, 2, 3)
        for name in ("AmorfHead", "RounHead")
        for index in (1, 2, 3)
    ]
    items, _ = read_layout(paths, "data")
    assert [(item.fold, item.stain, item.path[-5]) for item in items] == [(k, "Boya2", k) for k in "112233"]


def test_a_layout_with_two_readings_is_refused():
    with pytest.raises(DataError, match="either level"):
        read_layout([f"{a}/{b}/1.png" for a in ("left", "right") for b in ("good", "bad")], "data")


@given(
    st.lists(st.text("abé,;\"' x", min_size=1).map(lambda text: f"f{text}.png"), min_size=1, max_size=5, unique=True),
    st.sampled_from(",;\t"),
    st.sampled_from(["", "\ufeff", "My cells\n\n"]),
    st.sampled_from([str.upper, str.title, str]),
    st.sampled_from(["\n", "\r\n", "\n\n"]),
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path_factory, names, delimiter, above, case, ending):
    path = tmp_path_factory.getbasetemp() / "table.csv"
    with path.open("w", encoding="utf-8", newline="") as stream:
        stream.write(above)
        table = [
            list(map(case, ["label", "note", "path", "patient"])),
            *([case("normal"), "", name, "7"] for name in names),
        ]
        csv.writer(stream, delimiter=delimiter, lineterminator=ending).writerows(table)
    assert open_dataset(path).items == tuple(Item(name, "Normal", "7") for name in names)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a.png,Normal\n", "no row names the columns"),
        ("path,label,patient\na.png,Normal,1\nb.png,Normal,\n", "line 3 has no patient"),
        ("path,label\na,b.png,Normal\n", "line 2 has more cells"),
        ("path,file,label\na,b,Normal\n", "could each be the path"),
        ("path,label,fold\na,Normal,first\n", "the fold 'first'"),
    ],
)
def test_an_ambiguous_table_names_the_cause(tmp_path, content, cause):
    with pytest.raises(DataError, match=cause):
        open_dataset(put(tmp_path / "table.csv", content))


def test_a_zip_past_the_limit_is_refused(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "big.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("A/1.png", bytes(2000))
    monkeypatch.setattr(dataset, "MAX_ZIP_BYTES", 1000)
    with pytest.raises(DataError, match="past the limit"):
        open_dataset(tmp_path / "big.zip")


def test_smids_is_downloaded_and_its_hash_checked(folder, tmp_path, monkeypatch):
    shutil.make_archive(tmp_path / "served" / "set", "zip", folder)
    digest = hashlib.sha256((tmp_path / "served" / "set.zip").read_bytes()).hexdigest()
    monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / "cache")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        offer = partial(download.Download, "SMIDS.zip", f"http://127.0.0.1:{server.server_port}/set.zip", credit="")
        monkeypatch.setitem(download.DOWNLOADS, "smids", offer("0" * 64))
        with pytest.raises(DataError, match="SHA-256"):
            open_dataset("smids")
        monkeypatch.setitem(download.DOWNLOADS, "smids", offer(digest))
        assert len(open_dataset("smids").items) == 4
        server.shutdown()


def test_synth_draws_every_class_and_stain_and_repeats(tmp_path):
    first, second = (spermorph.synth(tmp_path / name, 60, fields=1) for name in "ab")
    found = spermorph.inspect(first)
    assert (found["n"], len(found["classes"]), len(found["stains"]), found["synthetic"]) == (60, 18, 3, True)
    assert all(path.read_bytes() == (second / path.relative_to(first)).read_bytes() for path in first.rglob("*.jpg"))


@needs_data
def test_smids_has_its_known_duplicates():
    found = spermorph.inspect(DATA / "SMIDS.zip")
    assert found["classes"] == {"Normal": 851, "Abnormal": 837, "NotSperm": 812}
    assert (len(found["duplicates"]), len(found["conflicts"])) == (49, 4)


def test_a_patient_typed_in_several_ways_is_one_patient(tmp_path):
    typed = ["P7", "p7", "P7.", "\uff30\uff17"]
    table = put(
        tmp_path / "cells.csv", "path,label,patient\n" + "".join(f"{i}.png,Normal,{p}\n" for i, p in enumerate(typed))
    )
    assert {item.patient for item in open_dataset(table).items} == {"P7"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("name", ["é", "Müller", "Ångström – 5 µm", "José’s", "<b>déjà vu</b>&nbsp"])  # noqa: RUF001
def test_a_table_with_an_accent_reads_the_same_however_excel_saved_it(tmp_path, encoding, name):
    table = put(tmp_path / "cells.csv", f"path,label,patient\r\n{name}.png,Normal,{name}\r\n".encode(encoding))
    (item,) = open_dataset(table).items
    assert (item.path, item.patient) == (f"{name}.png", name)
