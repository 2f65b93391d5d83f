import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import chromacell as cc
from chromacell.model.classes import default_class
from chromacell.model.samples import Samples

CLEAN = "R,G,B,label\n10,20,30,nucleus\n200,210,220,glass\n11,21,31,nucleus\n"


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("tables") / "细胞.csv"


def test_formulas_stay_text_and_numbers_stay_numbers(path):
    table = pd.DataFrame({"file": ["=1+1", "-é", "<b>"], "@x": [-1.5, np.nan, 2], "n": [-1, 0, 1]})
    cc.write_table(path, table)
    assert path.read_bytes().decode().splitlines() == [
        "\ufefffile,'@x,n",
        "'=1+1,-1.5,-1",
        "'-é,,0",
        "<b>,2.0,1",
    ]
    pd.testing.assert_frame_equal(cc.read_table(path), table)


@settings(derandomize=True, deadline=None, max_examples=80, database=None)
@given(
    st.lists(
        st.tuples(
            st.text("=+-@'\",;|\t\r\n 07eNAµ细", min_size=1),
            st.floats(),
            st.integers(-(2**63) + 1, 2**63 - 1),
            st.booleans(),
        ),
        min_size=1,
    )
)
def test_any_table_comes_back_and_no_text_starts_a_formula(path, rows):
    table = pd.DataFrame(rows, columns=["file", "area_µm2", "label", "border"])
    cc.write_table(path, table)
    pd.testing.assert_frame_equal(cc.read_table(path), table, rtol=1e-15, atol=0)
    with path.open(encoding="utf-8-sig", newline="") as file:
        assert not any(row[0].lstrip().startswith(tuple("=+-@")) for row in csv.reader(file))


def test_parts_are_streamed_by_column_name_and_a_stranger_spoils_nothing(path):
    parts = [pd.DataFrame({"a": [], "b": []}), pd.DataFrame({"b": [2], "a": [1]})]
    cc.write_table(path, iter(parts))
    with pytest.raises(ValueError, match=r"\['c'\]"):
        cc.write_table(path, [*parts, pd.DataFrame({"c": [3]})])
    assert cc.read_table(path).to_dict("list") == {"a": [1], "b": [2]}


def test_a_cell_table_survives_a_spreadsheet(path):
    path.write_text("FILE,Label,area\n,,-\na,1.0,2.5\nb,2.0,#N/A\nTotal,3,2.5\n")
    expected = pd.DataFrame({"file": ["a", "b"], "label": [1, 2], "area": [2.5, np.nan]})
    pd.testing.assert_frame_equal(cc.read_table(path), expected)


def test_accents_make_one_class_however_they_are_composed(path):
    path.write_bytes("grey,label\n1,\u00e9\n2,e\u0301\n".encode())
    assert cc.read_samples(path)[0].classes.tolist() == [1, 1]


def test_decimal_commas_are_read_unless_they_may_separate_thousands(path):
    path.write_text("file;area\n007;1,5\nNA;1,234\n")
    assert cc.read_table(path).to_dict("list") == {"file": ["007", "NA"], "area": [1.5, 1.234]}
    path.write_text("file;area\na;15\nb;1,234\n")
    with pytest.raises(ValueError, match="row 3 has '1,234' under 'area'"):
        cc.read_table(path)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t").replace("\n", "\r\n"),
        CLEAN.replace(",", " , ").replace("\n", "\n  \n"),
        CLEAN.replace("\n", ",,\n,,,,,\n"),
        CLEAN.replace("R,G,B,label", "\ufeffRed,GREEN,blue,Class"),
        CLEAN.replace("31,nucleus", "31.0,Nucleus"),
        "Slide 3, drawn on Monday\n\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        "One, two, three, four, five\n" + CLEAN.replace(",", ";"),
        ",label,B,G,R,note\n0,nucleus,30,20,10,\n1,glass,220,210,200,pale\n2,nucleus,31,21,11,\n",
    ],
)
def test_a_training_table_reads_the_same_however_it_was_saved(path, text):
    path.write_bytes(text.encode())
    samples, classes = cc.read_samples(path)
    assert samples.values.tolist() == [[10, 20, 30], [200, 210, 220], [11, 21, 31]]
    assert (samples.classes.tolist(), samples.counts) == ([1, 2, 1], {1: 2, 2: 1})
    assert [each.name for each in classes] == ["nucleus", "glass"]


@pytest.mark.parametrize(
    ("labels", "values", "names"),
    [("5 2", [5, 2], ["class 2", "class 5"]), ("1 0", [2, 1], ["0", "1"])],
)
def test_numbers_as_labels_keep_their_value_if_a_class_can_have_it(path, labels, values, names):
    path.write_text("405,488,label\n" + "".join(f"1,2,{label}\n" for label in labels.split()))
    samples, classes = cc.read_samples(path)
    assert (samples.classes.tolist(), [each.name for each in classes]) == (values, names)


@pytest.mark.parametrize("names", [(), ("DAPI", "=GFP", "Cy5"), ("Blue", "Green", "Red"), "aab"])
def test_samples_come_back(path, names):
    values = np.array([[1, 2, 300], [4, 5, 6]], np.uint16)
    numbers = np.array([1, 2], np.uint8)
    classes = [default_class(1, "=1+1"), default_class(2, "NA")]
    samples = Samples(values=values, classes=numbers, groups=numbers, counts={})
    cc.write_samples(path, [samples], classes, names)
    back, back_classes = cc.read_samples(path)
    np.testing.assert_array_equal(back.values, values, strict=True)
    assert back_classes == classes
    assert back.channel_names == (() if names == "aab" else names)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.encode("utf-16"), "CSV UTF-8"),
        (CLEAN.partition("\n")[2].encode(), "no header"),
        (CLEAN.replace("label", "kind").encode(), "one 'label'"),
        (CLEAN.replace("G,", "R,").encode(), "two columns are headed 'R'"),
        (CLEAN.replace("210", "").encode(), "sample 2 has nothing under 'G'"),
        (CLEAN.replace("210", "x").encode(), "row 3 has 'x' among the numbers under 'G'"),
        (CLEAN.replace("glass", "").encode(), "sample 2 has no label"),
        (CLEAN.replace("210", "210,5").encode(), "row 3 has more cells"),
        (b"R,G,B,label\n", "no samples"),
    ],
)
def test_a_faulty_training_table_is_refused_with_its_cause(path, content, cause):
    path.write_bytes(content)
    with pytest.raises(ValueError, match=f"{path.name}: .*{cause}"):
        cc.read_samples(path)


@pytest.mark.parametrize(
    ("text", "areas"),
    [
        ("area;n\n950;1\n1.200;2\n", None),
        ("area\tn\n950\t1\n1.200\t2\n", None),
        ("area;n\n2.400;1\n1.200;2\n", None),
        ("area;n\n950;1,5\n1.200;2\n", None),
        ("area;n\n950;1.5\n1.200;2\n", [950, 1.2]),
        ("area\tn\n2.400\t1\n1.200\t2\n", [2.4, 1.2]),
        ("area,n\n950,1\n1.200,2\n", [950, 1.2]),
    ],
)
def test_a_point_before_three_digits_is_read_only_if_the_file_shows_what_it_means(
    path, text, areas
):
    path.write_text(text)
    if areas:
        assert cc.read_table(path)["area"].tolist() == areas
    else:
        with pytest.raises(cc.InputError, match=r"'[12].[24]00' under 'area', which is ambiguous"):
            cc.read_table(path)


def test_a_stray_space_or_period_makes_no_class_of_its_own(tmp_path):
    (path := tmp_path / "a.csv").write_text("R,class\n1,nucleus\n2,nucleus \n3,Nucleus.\n")
    assert [each.name for each in cc.read_samples(path)[1]] == ["nucleus"]
    assert cc.read_table(path)["class"].tolist()[:2] == ["nucleus", "nucleus"]
