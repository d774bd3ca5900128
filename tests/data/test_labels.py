"""Reading several labels a cell, and several annotators."""

import numpy as np
import pandas as pd
import pytest
from support import put

from spermorph.data.dataset import open_dataset
from spermorph.data.votes import vote_shares
from spermorph.errors import DataError


def table(tmp_path, text):
    return open_dataset(put(tmp_path / "labels.csv", text))


def labels_of(dataset):
    return [item.label for item in dataset.items]


def test_joined_labels_are_the_same_in_any_order_and_spelling(tmp_path):
    found = table(
        tmp_path, "path,label\na,TaperedHead+ShortTail\nb,short tail + 02_Tapered\nc,\uff2eormal\nd,ShortTail\n"
    )
    assert found.scheme.several and found.classes == ("TaperedHead", "ShortTail")
    assert labels_of(found) == ["TaperedHead+ShortTail", "TaperedHead+ShortTail", "Normal", "ShortTail"]
    assert found.scheme.encode(labels_of(found)).tolist() == [[1, 1], [1, 1], [0, 0], [0, 1]]


def test_a_class_that_ends_in_a_plus_is_one_class(tmp_path):
    found = table(tmp_path, "path,label\na,PSA+\nb,PSA-\n")
    assert not found.scheme.several and found.classes == ("PSA+", "PSA-")


@pytest.mark.parametrize(
    ("yes", "no"), [("1", "0"), ("1.0", "0.0"), ("1,00", "0.000e+00"), ("TRUE", "FALSE"), ("Yes", "no")]
)
def test_columns_of_0_and_1_keep_their_names_and_other_columns_are_no_labels(tmp_path, yes, no):
    rows = f"0;a;{yes};{no};131;1\n1;b;{no};{no};140;0\n2;c;{yes};{yes};99;1\n"
    found = table(tmp_path, ";file;tapered;Vacuole;width;fold\n" + rows)
    assert found.classes == ("tapered", "Vacuole") and labels_of(found) == ["tapered", "none", "tapered+Vacuole"]


def test_a_dataframe_reads_as_its_csv_does(tmp_path):
    frame = pd.DataFrame({"path": ["a", "b"], "head": [True, False], "tail": [1.0, 0.0], "patient": [7, 8]})
    expected = table(tmp_path, "path,head,tail,patient\na,1,1,7\nb,0,0,8\n").items
    assert open_dataset(frame).items == open_dataset(frame.set_index("path")).items == expected


def test_three_annotators_rows_are_one_image_with_its_majoritys_label(tmp_path):
    votes = {"a": "Normal Normal Tapered", "b": "Tapered Tapered Tapered", "c": "Normal Tapered Pyriform"}
    lines = [
        f"{path},{label},{name}"
        for path, labels in votes.items()
        for label, name in zip(labels.split(), ("Ann", "Bo", "Cy" if path == "a" else "cy "), strict=True)
    ]
    found = table(tmp_path, "path,label,rater\n" + "\n".join(lines))
    assert labels_of(found)[:2] == ["Normal", "TaperedHead"] and [item.tied for item in found.items] == [0, 0, 1]
    assert {vote.annotator for item in found.items for vote in item.votes} == {"Ann", "Bo", "Cy"}
    assert 3 * vote_shares(found.items, found.scheme) == pytest.approx(np.array([[2, 1, 0], [0, 3, 0], [1, 1, 1]]))
    backwards = table(tmp_path, "path,label,rater\n" + "\n".join(lines[::-1]))
    assert labels_of(backwards) == labels_of(found)[::-1]


def test_a_repeated_path_is_one_image_even_with_no_annotator_column(tmp_path):
    found = table(tmp_path, "path,label\na,Normal\n./a,Abnormal\na,Abnormal\nb,Normal\n")
    assert labels_of(found) == ["Abnormal", "Normal"] and "4 rows are labels of 2 images" in found.notes[0]


def test_with_several_labels_each_has_its_own_majority(tmp_path):
    found = table(tmp_path, "path,head,tail,annotator\na,1,0,x\na,1,1,y\na,0,1,z\nb,1,0,x\nb,1,1,y\n")
    assert [(item.label, item.tied) for item in found.items] == [("head+tail", False), ("head", True)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("path,label\na,Normal+ShortTail\n", "a normal cell has no defect"),
        ("path,head,tail\na,1,0\nb,0,\nc,1,1\n", "line 3 has nothing under tail"),
        ("path,head,tail\na,1,0\nb,0,2\nc,1,1\n", "line 3 has '2' under tail"),
        ("path,head,Head\na,1,0\n", "cannot name a label"),
        ("path,ann,bo\na,Normal,Tapered\n", "path,label,annotator"),
        ("path,label,annotator\na,Normal,x\na,Abnormal,x\n", "x gives a two labels"),
        ("path,label,annotator\na,Normal,x\na,Abnormal,\n", "line 3 has no annotator"),
        ("path,label,annotator,patient\na,Normal,x,1\na,Normal,y,2\n", "more than one patient"),
    ],
)
def test_an_ambiguous_table_names_the_cause(tmp_path, content, cause):
    with pytest.raises(DataError, match=cause):
        table(tmp_path, content)
