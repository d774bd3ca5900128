import shutil

import pytest
from smears import FEW_CELLS, fhir, reopen, scored, sign
from support import cli, smear

import spermorph
from spermorph.errors import ConflictError, SampleError
from spermorph.lab.analysis.add_cell import add_cell


@pytest.fixture
def signed(sample):
    """Four of its cells have a normal head and neck, two in each half."""
    sample.review([1, 2, 31, 32], "Normal")
    sample.confirm(scored(sample))
    sign(sample, "<b>Ünal</b>")
    return sample


class Receiver:
    """A laboratory system that keeps each Observation until its identifier comes again."""

    def __init__(self):
        self.kept = {}

    def receive(self, sample):
        for resource in fhir(sample):
            if resource["resourceType"] == "Observation":
                self.kept[resource["identifier"][0]["value"]] = resource
        valid = [one for one in self.kept.values() if one["status"] != "entered-in-error"]
        return {one["code"]["text"]: one["valueQuantity"]["value"] for one in valid}


def test_a_signed_report_names_its_signer_as_text(signed):
    assert "&lt;b&gt;Ünal" in (signed.path / "report.html").read_text(encoding="utf-8")
    assert (fhir(signed)[0]["status"], fhir(signed)[0]["performer"]) == ("final", [{"display": "<b>Ünal</b>"}])


def test_a_signed_sample_refuses_every_change(signed, tmp_path):
    before, history = (signed.path / "report.json").read_bytes(), signed.history()
    for attempt in (
        lambda: signed.review(3, "Normal"),
        lambda: signed.confirm([3]),
        lambda: signed.undo(history[-2]["change"]),
        lambda: signed.draw_check(),
        lambda: add_cell(signed, None, 1, 20, 20),
        lambda: spermorph.analyze(smear(tmp_path / "another man", [9]), signed.path),
        lambda: spermorph.sample(signed, set={"um_per_pixel": 0.07}),
        lambda: spermorph.sample(signed, set={"model": "head-shape"}),
        lambda: spermorph.sample(signed, remove="synthetic-field-0.jpg"),
        lambda: sign(signed),
    ):
        with pytest.raises(ConflictError, match="locked"):
            attempt()
    spermorph.report(signed)
    assert (signed.history(), (signed.path / "report.json").read_bytes()) == (history, before)


def test_a_correction_takes_a_name_and_a_reason_and_says_what_changed(signed):
    first = (signed.path / "report.html").read_bytes()
    for lacking in ({"who": "Bo"}, {"reason": "A slip"}):
        with pytest.raises(SampleError, match="your name and a reason"):
            spermorph.sample(signed, reopen=True, **lacking)
    assert cli("sample", signed.path, "--reopen", "--reason", "Cell 3 was misjudged", "--by", "Bo").returncode == 0
    signed.review(3, "Normal")
    done = cli("report", signed.path, "--sign", "Cy", "--reason", FEW_CELLS)
    page, report = (signed.path / "report.html").read_text(encoding="utf-8"), fhir(signed)[0]
    for output in (done.stdout, page, report["conclusion"]):
        assert "Reopened by Bo: Cell 3 was misjudged." in output and "Reviewed anew: 1 cell." in output
        assert "was 12% normal head and neck (4 of 32, reviewed), is now 16% normal head and neck (5 of 32" in output
    kept = signed.path / "signed"
    assert report["status"] == "corrected" and (kept / "version-1" / "report.html").read_bytes() == first
    assert "Use version 2" in (kept / "version-1" / "NO-LONGER-VALID.txt").read_text()
    assert not (kept / "version-2" / "NO-LONGER-VALID.txt").exists()


def test_a_correction_does_not_repeat_another_patients_name(signed):
    for name in ("Wrong Man", "Right Man"):
        reopen(signed, set={"patient_name": name})
        report = sign(signed)
    assert report["correction"]["changes"] == ["Patient: corrected."] and "Wrong Man" not in str(report)


def test_a_sign_off_needs_a_figure_that_its_signer_saw(sample):
    with pytest.raises(SampleError, match="no figure to sign"):
        sign(sample)
    seen = sample.confirm(scored(sample))
    sample.review(1, "Normal")
    with pytest.raises(ConflictError, match="changed since"):
        sign(sample, revision=seen)


def test_too_few_cells_and_failed_replicates_need_a_stated_reason(sample):
    sample.review(scored(sample)[:10], "Normal")
    sample.confirm(scored(sample))
    refused = cli("report", sample.path, "--sign", "Ann")
    assert refused.returncode == 2 and "fewer than the 200" in refused.stderr and "replicates differ" in refused.stderr
    done = cli("report", sample.path, "--sign", "Ann", "--reason", "Counted twice; the smear is uneven")
    report = sample.summary()
    assert [one["code"] for one in report["warnings"] if one["needs_reason"]] == ["too few cells", "replicates"]
    for output in (
        done.stdout,
        (sample.path / "report.html").read_text(encoding="utf-8"),
        fhir(sample)[0]["conclusion"],
    ):
        assert all(warning["text"] in output for warning in report["warnings"]) and "the smear is uneven" in output


def test_enough_cells_that_agree_need_no_reason(sample, monkeypatch):
    monkeypatch.setattr("spermorph.who.ENOUGH_CELLS", 32)
    sample.confirm(scored(sample))
    assert spermorph.sign_off(sample, "Ann")["stage"] == "final"


def test_an_unfinished_random_check_cannot_be_signed_even_beside_an_automatic_figure(sample, trusted_model):
    spermorph.sample(sample, set={"model": trusted_model})
    drawn = sample.draw_check(20)
    assert sample.summary()["status"] == "automatic"
    with pytest.raises(SampleError, match="random check is not finished"):
        sign(sample)
    sample.confirm(drawn)
    assert sign(sample)["status"] == "estimated"


def test_a_receiver_ends_with_exactly_the_values_of_the_latest_version(signed):
    receiver = Receiver()
    assert receiver.receive(signed)["Normal head and neck"] == 12
    for changes in ({"um_per_pixel": 0.07}, {"um_per_pixel": ""}):
        reopen(signed, set=changes)
        signed.review([1, 2, 31, 32], "Normal", complete=True)
        sign(signed)
        assert receiver.receive(signed) == Receiver().receive(signed)
    assert receiver.receive(signed) == {"Cells scored": 32, "Normal forms": 12, "Primary defect: not located": 87.5}


def test_voiding_withdraws_every_value_and_can_be_taken_back(signed):
    receiver = Receiver()
    sent = receiver.receive(signed)
    done = cli("sample", signed.path, "--void", "--reason", "Another man's slide")
    report = signed.summary()
    assert (report["stage"], report["percent_normal"], report["defects"]) == ("void", None, None)
    assert receiver.receive(signed) == {} and fhir(signed)[0]["status"] == "entered-in-error"
    assert "Another man's slide" in done.stdout and "12%" not in (signed.path / "report.html").read_text(
        encoding="utf-8"
    )
    for attempt in (lambda: sign(signed), lambda: spermorph.dataset(signed, signed.path.with_name("out"))):
        with pytest.raises(SampleError, match="is void"):
            attempt()
    reopen(signed)
    assert sign(signed)["stage"] == "corrected" and receiver.receive(signed) == sent


def test_a_copy_that_was_given_its_own_identity_leaves_the_originals_results_alone(signed):
    receiver = Receiver()
    receiver.receive(signed)
    before = dict(receiver.kept)
    copy = spermorph.open_sample(shutil.copytree(signed.path, signed.path.with_name("S-1 - Copy")))
    reopen(copy, set={"name": "S-2"})
    copy.review([1, 2, 31, 32], "Normal", complete=True)
    sign(copy)
    receiver.receive(copy)
    assert before.items() < receiver.kept.items()
