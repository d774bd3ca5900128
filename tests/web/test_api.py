import io
import json
import shutil
import sys
import time
import zipfile

import httpx
import pytest
from fastapi.testclient import TestClient
from smears import scored
from support import cli, crop, field, served

import spermorph
from spermorph.imaging.decode import encode
from spermorph.lab.analysis.analyze import analysis_lock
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
    assert sample.scoring().effective_verdicts[5].labels == ("ShortTail",)


def when_done(client, name):
    deadline = time.monotonic() + 120
    while (state := client.get(f"/api/samples/{name}").json())["progress"]:
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return state


def uploads(seeds):
    return [("files", (f"synthetic-field-{seed}.jpg", encode(field(seed)[0]))) for seed in seeds]


def sign_off(client):
    cards = client.get("/api/samples/S-1/cells").json()["cells"]
    client.post("/api/samples/S-1/confirm", json={"cells": [cell["id"] for cell in cards]})
    assert client.post("/api/samples/S-1/sign-off", json={"who": "Ann", "reason": "Few cells"}).status_code == 200


def test_openapi_describes_the_report_that_the_routes_give(client):
    schema = client.get("/openapi.json").json()["components"]["schemas"]["Report"]
    served, written = client.get("/api/samples/S-1/report").json(), client.get("/api/samples/S-1/files/report.json")
    assert served == json.loads(written.text) and list(served) == list(schema["properties"])


def test_names_that_differ_only_in_letter_case_are_one_name(client):
    assert client.get("/api/samples/s-1").json()["sample"] == "S-1"
    assert "already a sample" in client.post("/api/samples", data={"name": "s-1"}, files=uploads([0])).json()["detail"]
    assert "already a model" in client.post("/api/models", json={"samples": ["S-1"], "name": "Screen"}).json()["detail"]


def test_a_renamed_sample_answers_to_its_new_name_and_frees_the_old(client):
    address = client.post("/api/samples/S-1/repair", json={"set": {"name": "S-17"}}).json()["address"]
    assert (client.get("/api/samples/S-1").status_code, when_done(client, "S-17")["cells_scored"]) == (404, 32)
    assert client.post("/api/samples", data={"name": "S-1"}, files=uploads([9])).status_code == 202
    assert (when_done(client, "S-1")["cells_scored"], when_done(client, address)["sample"]) == (8, "S-17")


def test_a_copied_folder_is_shown_as_one(client, sample):
    shutil.copytree(sample.path, sample.path.with_name("S-2"))
    assert {state["address"]: state["copy_of"] for state in client.get("/api/samples").json()} == {
        ":S-1": None,
        ":S-2": "S-1",
    }
    assert (when_done(client, "S-1")["address"], when_done(client, "S-2")["address"]) == (":S-1", ":S-2")


def test_a_new_sample_gets_the_model_that_was_just_adapted(client, sample):
    sample.review(scored(sample)[:8], "Normal")
    sample.confirm(scored(sample))
    assert client.post("/api/models", json={"samples": ["S-1"], "name": "ours"}).status_code == 201
    client.post("/api/samples", data={"name": "S-2", "um_per_pixel": ""}, files=uploads([9]))
    assert (when_done(client, "S-2")["model"], when_done(client, "S-1")["model"]) == ("ours", "screen")


def test_an_upload_is_refused_at_once_for_an_absurd_scale_or_a_signed_sample(client):
    refused = client.post("/api/samples", data={"name": "S-2", "um_per_pixel": "0,7"}, files=uploads([9]))
    assert "median head" in refused.json()["detail"] and client.get("/api/samples/S-2").status_code == 404
    sign_off(client)
    assert client.post("/api/samples/S-1/fields", files=uploads([9])).status_code == 409


def test_an_upload_that_is_cut_short_keeps_nothing(client):
    whole = client.build_request("POST", "/api/samples", data={"name": "S-2"}, files=uploads([8, 9]))
    cut = client.post(
        "/api/samples", content=whole.read()[:-500], headers={"content-type": whole.headers["content-type"]}
    )
    assert "cut short" in cut.json()["detail"] and client.get("/api/samples/S-2").status_code == 404


def test_downloads_carry_their_version_and_a_replaced_one_is_marked(client):
    def name(**query):
        return (
            client.get("/api/samples/S-1/files/report.html", params=query).headers["content-disposition"].split("'")[-1]
        )

    assert name() == "S-1-v1-unsigned-report.html"
    sign_off(client)
    first = client.get("/api/samples/S-1/files/report.html").text
    assert name() == "S-1-v1-report.html" and client.get("/api/samples/S-1/versions/1").text == first
    client.post("/api/samples/S-1/repair", json={"reopen": True, "who": "Bo", "reason": "A slip"})
    sign_off(client)
    assert (name(), name(version=1)) == ("S-1-v2-report.html", "S-1-v1-replaced-report.html")
    assert client.get("/api/samples/S-1/files/report.html?version=1").text == first
    assert "Replaced: version 1" in client.get("/api/samples/S-1/versions/1").text
    assert [bool(version["withdrawn"]) for version in client.get("/api/samples/S-1/versions").json()] == [True, False]


def test_accepted_uploads_are_analysed_after_a_kill_and_a_restart(sample):
    # While the lock is held the first analysis cannot begin, and the second waits behind it.
    with analysis_lock(sample.path), served(sample.path.parent) as (address, _):
        web = httpx.Client(base_url=address, trust_env=False, timeout=60)
        assert web.post("/api/samples/S-1/fields", files=uploads([8, 9])).status_code == 202
        assert web.post("/api/samples", data={"name": "S-2"}, files=uploads([5, 6, 7])).status_code == 202
    assert sample.summary()["unfinished"]
    with served(sample.path.parent) as (address, _), httpx.Client(base_url=address, trust_env=False, timeout=60) as web:
        states = [when_done(web, name) for name in ("S-1", "S-2")]
    assert [(state["cells_scored"], state["unfinished"]) for state in states] == [(48, False), (24, False)]
    assert not list(sample.path.parent.glob("*/.incoming/*/*"))


@pytest.mark.skipif(sys.platform == "win32", reason="the limit on open files is POSIX")
def test_a_thousand_large_files_upload_under_a_limit_of_256_open_files(sample):
    limited = "import resource; resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256)); "
    command = [sys.executable, "-c", limited + "from spermorph.cli.app import main; main()"]
    # Over a megabyte is what the framework's own parser would keep in an open file.
    large = encode(crop(), ".png") + bytes(1_100_000)
    files = [("files", (f"{number}.png", large if number < 300 else large[:-1_100_000])) for number in range(1000)]
    with served(sample.path.parent, command) as (address, _), httpx.Client(base_url=address, trust_env=False) as web:
        web.timeout = 120
        assert web.post("/api/samples", data={"name": "S-2", "crops": "on"}, files=files).status_code == 202
        assert when_done(web, "S-2")["cells_scored"] == 1
        assert len(web.get("/api/samples/S-2/report").json()["repeated_fields"]) == 999


def test_a_repair_is_refused_if_someone_else_has_made_one_since_its_form_was_filled(client, sample):
    seen = client.get("/api/samples/S-1/setup").json()["revision"]
    sample.review(1, "Normal")
    for who, number, status in (("Ann", 4711, 200), ("Bo", 9999, 409)):
        answer = client.post(
            "/api/samples/S-1/repair", json={"who": who, "set": {"patient_id": number}, "revision": seen}
        )
        assert answer.status_code == status
    assert "Ann has changed" in answer.json()["detail"] and sample.summary()["details"] == {"patient_id": "4711"}
