import io
import time
import zipfile

import httpx
import pytest
from fastapi.testclient import TestClient
from support import cli, crop, served

import spermorph
from spermorph.imaging.decode import encode
from spermorph.lab.workspace import Workspace
from spermorph.web.server import make_app

TOKEN = "0123456789abcdef"


@pytest.fixture
def client(sample):
    return TestClient(make_app(Workspace(sample.path.parent)), "http://127.0.0.1:8000")


def test_classify_gives_what_predict_gives(client):
    files = [("files", ("a.png", encode(crop(), ".png"))), ("files", ("b.png", b"junk"))]
    good, bad = client.post("/api/classify", files=files).json()
    assert good["confidence"] == spermorph.load_model().predict(crop())[0].confidence and bad["error"]
    assert "/api/classify" in client.get("/openapi.json").json()["paths"]


def test_a_sample_is_created_and_its_report_fetched(client, photographs, sample):
    files = [("files", ("../../up.jpg", (photographs / "synthetic-field-0.jpg").read_bytes()))]
    assert client.post("/api/samples", data={"name": "Ş 2", "um_per_pixel": "0.07"}, files=files).status_code == 202
    while client.get("/api/samples/Ş 2").json()["progress"]:
        time.sleep(0.05)
    report = client.get("/api/samples/Ş 2/report").json()
    assert (report["cells_scored"], report["measurements"]["unit"]) == (8, "µm")
    assert "\nup.jpg," in client.get("/api/samples/Ş 2/files/cells.csv").text and not list(
        sample.path.parents[1].rglob("up.jpg")
    )
    assert "already a sample" in client.post("/api/samples", data={"name": "Ş 2"}, files=files).json()["detail"]


@pytest.mark.parametrize("name", ["..", "../out", "a\\b", "C:x", ".hidden", "nul", "models", "x" * 61])
def test_no_name_leaves_the_samples_folder(client, name):
    assert client.post("/api/samples", data={"name": name}, files=[("files", ("a.png", b"x"))]).status_code == 400


def test_neither_a_link_nor_a_model_path_leaves_it(client, sample, analysed, run):
    (sample.path.parent / "link").symlink_to(analysed)
    assert client.get("/api/samples/link/report").status_code == 400
    assert [state["sample"] for state in client.get("/api/samples").json()] == ["S-1"]
    assert client.post("/api/classify", data={"model": str(run)}, files=[("files", ("a.png", b"x"))]).status_code == 400
    assert (
        client.get("/api/samples/absent/report").status_code
        == client.get("/api/samples/S-1/cells/999").status_code
        == 404
    )


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "rebound.example:8000"},
        {"origin": "http://other.example"},
        {"origin": "http://127.0.0.1:9000"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site"},
    ],
)
def test_another_page_can_neither_read_nor_change(client, sample, headers):
    assert client.get("/api/samples/S-1/cells/1/tile.jpg", headers=headers).status_code == 403
    assert client.post("/api/samples/S-1/confirm", json={"cells": [1]}, headers=headers).status_code == 403
    assert sample.summary()["cells_reviewed"] == 0


def test_uploads_past_the_limits_are_refused(client):
    huge = {"content-length": str(5 * 10**9), "content-type": "multipart/form-data; boundary=x"}
    assert client.post("/api/classify", headers=huge).status_code == 413
    assert client.post("/api/classify", files=[("files", ("a.png", b"x"))] * 1001).status_code == 400
    assert client.post("/api/classify", content=iter([b"x"])).status_code == 411


def test_another_address_needs_a_token(sample, tmp_path):
    done = cli("serve", tmp_path, "--host", "0.0.0.0")
    assert done.returncode == 2 and "needs a token" in done.stderr
    client = TestClient(make_app(Workspace(sample.path.parent), TOKEN), "http://lab-pc:8000")
    assert client.get("/api/samples").status_code == client.get("/?token=wrong").status_code == 401
    assert client.get("/api/samples", headers={"authorization": f"Bearer {TOKEN}"}).status_code == 200
    assert client.get(f"/?token={TOKEN}").status_code == client.get("/api/samples").status_code == 200


def test_a_random_check_shows_nothing_of_the_model(client):
    client.post("/api/samples/S-1/check", json={"size": 20})
    cells = client.get("/api/samples/S-1/cells?blind=true").json()["cells"]
    assert len(cells) == 20 and {(c["rank"], c["confidence"], *c["labels"]) for c in cells} == {
        (None, None, "Abnormal")
    }


def test_reviewed_cells_download_as_a_dataset(client, sample):
    sample.review([1, 2], "Normal")
    names = zipfile.ZipFile(io.BytesIO(client.get("/api/dataset.zip?sample=S-1").content)).namelist()
    assert {"labels.csv", "sample-1/Normal/synthetic-cell-2.png"} <= set(names)


def test_an_acknowledged_correction_survives_a_kill(sample):
    with served(sample.path.parent) as (address, server):
        body = {"cells": [5], "labels": ["ShortTail"]}
        assert (
            httpx.post(f"{address}/api/samples/S-1/review", json=body, trust_env=False, timeout=60).status_code == 200
        )
        server.kill()
    assert sample.scoring().standing[5].labels == ("ShortTail",)
