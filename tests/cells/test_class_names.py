import pytest

import chromacell as cc
from chromacell.cells.class_names import guess_roles, polarity, positive_classes, whole_cell_name

POSITIVE = (
    "positive|Ki67+|Ki-67 +ve|KI-67 POS|Ki-67-positive|ER (+)|ki67_pos|2+|CD8+ T cell|positiv"
)
POSITIVE += "|not negative|non-tumour, positive|non-tumour positive|CD3+CD8+|Ki67 +|stained"
NEGATIVE = (
    "negative|not positive|non-positive|Non positive|nonpositive|not_positive|Ki-67 -ve|Ki67-"
)
NEGATIVE += "|Ki-67 −|ER (-)|not Ki-67 positive|not Ki67+|CD3+ CD8-|CD8- cell|unstained|neg|négatif"
NEITHER = "Ki-67|stroma|deposit|posterior|tumour - edge|tumour + stroma|T-cell|noise|2"


@pytest.mark.parametrize(("names", "sign"), [(POSITIVE, 1), (NEGATIVE, -1), (NEITHER, 0)])
def test_a_name_is_positive_by_what_it_means(names, sign):
    assert [name for name in names.split("|") if polarity(name) != sign] == []


def test_the_one_class_beside_a_negative_one_is_positive():
    assert positive_classes({2: "Ki-67", 3: "negative"}) == [2]
    assert positive_classes({2: "tumour", 3: "stroma"}) == []
    assert positive_classes({2: "tumour", 3: "stroma", 4: "negative"}) == []


@pytest.mark.parametrize(
    ("names", "roles"),
    [
        ("nucleus|cytoplasm|red cell|Platelets", [(1,), (2,), (3, 4), ()]),
        ("RBC|red_blood_cells|debris", [(), (), (1, 2), ()]),
        ("Zellkern|Zytoplasma|Erythrozyt", [(1,), (2,), (3,), ()]),
        ("Ki-67 +ve|not positive|stroma", [(1, 2), (), (), ()]),
        ("nuclei|nuclear foci|nucleoli", [(1,), (), (), (2, 3)]),
        ("red cell|parasite", [(), (), (1,), (2,)]),
        ("nucleated red cell|anucleate", [(1,), (), (2,), ()]),
        ("white cell|red cell", [(1,), (), (2,), ()]),
        ("bacteria", [(1,), (), (), ()]),
        ("spots", [(1,), (), (), ()]),
        ("a|b", [(), (), (), ()]),
    ],
)
def test_roles_are_guessed_from_names(names, roles):
    classes = [cc.PixelClass(i + 1, name, "#ffffff") for i, name in enumerate(names.split("|"))]
    assert list(guess_roles(classes).values()) == roles


def test_a_whole_cell_is_not_called_a_nucleus():
    assert whole_cell_name("Nucleus", ["red cell"]) == "white cell"
    assert whole_cell_name("cell nuclei", ["debris"]) == "nucleated cell"
    assert whole_cell_name("WBC nucleus", ["RBC"]) == "WBC"
    assert whole_cell_name("leukocyte", ["RBC"]) == "leukocyte"
