"""The steps of each tutorial, on its real images. The strokes are model-drawn."""

import json

import numpy as np
import pandas as pd
from qtpy.QtCore import QPoint

import chromacell as cc
from chromacell._napari.widgets.classify.class_table import NAME
from tests.napari_plugin.user import (
    choose,
    click_at,
    click_row,
    drag_in,
    open_tab,
    pause,
    said,
    settle,
    type_in,
)
from tests.shared_data import DATA

# In the image of HeLa cells: the centres of nuclei that lie side by side, and of single ones.
NEAR = [
    (172, 404, 222, 397),
    (300, 355, 355, 356),
    (342, 571, 357, 620),
    (153, 656, 140, 705),
    (298, 539, 306, 604),
]
ELSEWHERE = [
    (733, 234, 754, 262),
    (721, 24, 730, 60),
    (388, 16, 432, 33),
    (574, 528, 574, 576),
    (754, 581, 798, 579),
    (1003, 888, 1000, 937),
    (814, 1161, 841, 1205),
    (905, 1016, 894, 1069),
    (795, 202, 849, 169),
    (871, 118, 849, 169),
    (472, 175, 511, 226),
    (22, 533, 20, 576),
    (410, 1293, 413, 1347),
    (712, 197, 733, 234),
    (1014, 1213, 1007, 1267),
    (710, 300, 754, 262),
]
RIGHT = [
    (213, 481),
    (240, 552),
    (328, 470),
    (388, 503),
    (426, 554),
    (432, 617),
    (481, 497),
    (497, 576),
    (204, 666),
    (222, 718),
    (257, 639),
    (106, 479),
    (459, 331),
]
OUTLINE = (418, 700, 432, 668, 462, 660, 484, 680, 484, 728, 460, 745, 425, 725, 418, 702)


def run(user):
    user.click("4 Run", "Run")
    assert said(user.widget).startswith("Done"), said(user.widget)
    return user.widget.workspace.run.out


def smears(user):
    first, *_ = user.copy("smears/bccd_*.jpg", "smears")
    user.start("smears")
    user.size("X", 0.07)
    user.draw("background", (170, 20, 170, 150), (330, 350, 440, 362), (60, 410, 160, 430))
    user.draw(None, (104, 143, 108, 160), (405, 339, 420, 341))
    user.draw(
        "cytoplasm", (155, 285, 190, 245, 240, 230), (300, 320, 305, 345), (147, 335, 150, 360)
    )
    user.draw("nucleus", (180, 345, 205, 380), (250, 340, 262, 392), (270, 262, 272, 305))
    user.add_class("red cell")
    user.draw(None, (225, 445, 210, 540), (415, 385, 425, 465), (90, 470, 145, 530))
    user.draw(None, (100, 195, 140, 240), (400, 60, 455, 110), (265, 180, 305, 210))
    user.click("Outlines")
    user.shoot("smears-draw")
    user.restart()
    user.click("Find cells →")
    user.shoot("smears-cells")
    table = cc.read_table(run(user) / "cells.csv")
    assert {"nucleus_area_um2", "cytoplasm_area_um2", "nc_ratio", "lobes"} < set(table)
    print(
        "White cells per smear:",
        table["file"][table["class"] == "white cell"].value_counts().tolist(),
    )
    user.shoot("smears-run")

    outcome = user.widget.outcome
    outcome.tabs.setCurrentIndex(1)
    settle(user.widget)
    click_row(user.widget, outcome.cells, 0)
    user.click("Reject")
    assert len(cc.read_table("smears results/cells.csv")) == len(table) - 1
    open_tab(user.widget, "Types")
    for image, point, name in (
        ("00347", (345, 405), "lymphocyte"),
        (first.stem, (200, 360), "neutrophil"),
    ):
        bar = user.widget.image_bar.images
        choose(
            user.widget, bar, next(t for t in map(bar.itemText, range(bar.count())) if image in t)
        )
        user.look(240, 320, 660)
        click_at(user.viewer, point)
        type_in(user.widget, user.widget.check.types.name_box, name)
    user.shoot("smears-types")
    typed = cc.read_table(run(user) / "cells.csv")
    assert len(typed) == len(table) - 1
    assert set(typed["class"][typed["type"].fillna("") != ""]) == {"white cell"}


def slide(user):
    user.start(*user.copy("formats/cmu-1-small-region.svs"))
    user.look(940, 1180, 400)
    nuclei = (916, 1227), (928, 1158), (959, 1153), (995, 1155), (882, 1221), (868, 1251)
    nuclei += (992, 1228), (1026, 1229), (894, 1142), (956, 1062), (923, 1052), (834, 1222)
    user.draw("nucleus", *nuclei, (976, 1131), (991, 1190), (1079, 1121), (850, 1338))
    user.draw(None, (785, 1170), (807, 1197), (817, 1227), (902, 1252), (889, 1317), (832, 1058))
    user.draw(None, (907, 1126), (1034, 1096), (1094, 1207), (867, 1359), (948, 1307))
    user.draw(
        "background", (905, 1190, 900, 1210), (940, 1215, 975, 1250), (1050, 1190, 1090, 1260)
    )
    user.draw(None, (775, 1080, 810, 1125), (850, 1020, 870, 1050), (765, 1350, 795, 1365))
    user.draw(None, (1000, 1345, 1060, 1340), (760, 1270, 785, 1280), (1030, 990, 1040, 1015))
    user.shoot("slide-draw")
    user.look(1400, 1400, 900)
    user.draw(None, (1040, 1500, 1130, 1420), (1400, 1190, 1600, 1160), (1200, 1650, 1250, 1700))
    user.restart()
    user.look(940, 1180, 400)
    user.click("Find cells →")
    user.shoot("slide-cells")
    user.click("3 Check")
    click_at(user.viewer, (928, 1158))
    user.shoot("overview")
    open_tab(user.widget, "Counts")
    user.look(1480, 1110, 3000)
    user.widget.check.counts.regions.name.value = "skin"
    user.click("Outline a region")
    user.draw(None, (560, 950, 560, 1650, 1900, 1650, 2600, 1350, 2600, 700, 1500, 800, 570, 940))
    user.click("Leave out")
    user.draw(None, (900, 1620, 1150, 1280, 1650, 1170, 1870, 1350, 1400, 1620, 920, 1630))
    user.shoot("slide-counts")
    user.click("4 Run", "Cells for QuPath")
    out = run(user)
    summary = cc.read_table(out / "summary.csv").iloc[0]
    features = json.loads(next(out.rglob("*.cells.geojson")).read_bytes())["features"]
    assert sum("measurements" in each["properties"] for each in features) >= summary["cells"] > 0


def immunostain(user):
    """This field may not be shown, so the picture is of the panel alone."""
    user.start(*user.copy("field/ki67_bcdata/images/0.png"))
    points = pd.read_csv(DATA / "field/ki67_bcdata/points.csv").query("file == '0.png'")
    for index, name in ((1, "negative"), (2, "positive")):
        user.widget.classes.table.item(index, NAME).setText(name)
        settle(user.widget)
        own = points.loc[points["class"] == name, ["y", "x"]].to_numpy()
        user.draw(name, *own[:: len(own) // 10 + 1])
    spots = np.random.default_rng(0).integers(20, 620, (400, 2))
    distances = np.linalg.norm(spots[:, None] - points[["y", "x"]].to_numpy(), axis=2).min(axis=1)
    user.draw("background", *(np.r_[each - 5, each + 5] for each in spots[distances > 24][:14]))
    user.restart()
    user.click("3 Check")
    open_tab(user.widget, "Grades")
    pause(0.2)
    chart = user.widget.check.grades.chart
    ends = (chart.axes.transData.transform((value, 0))[0] for value in (0.2, 0.15))
    drag_in(chart, [QPoint(round(x), 40) for x in np.linspace(*ends, 4)])
    user.shoot("slide-grades", only_panel=True)
    score, summary = user.widget.check.grades.score.text(), cc.read_table(run(user) / "summary.csv")
    assert score.startswith(f"H-score {summary['h_score'][0]:.0f} ")
    truth = np.mean(points["class"] == "positive")
    print(f"Positive: {summary['percent_positive'][0]:.1f}%. By its authors' points: {truth:.1%}.")


def stack(user):
    user.start(*user.copy("stacks/xyz_8bit__nuclei_autothresh.tif", "positions"))
    user.go_to_plane(28)
    user.draw("nucleus", (21, 51, 25, 56), (86, 33, 89, 40), (107, 73, 112, 75), (54, 70, 58, 73))
    user.draw("background", (35, 20, 38, 90), (70, 20, 70, 85), (100, 10, 100, 60), (9, 32, 11, 36))
    user.go_to_plane(18)
    user.draw("nucleus", (97, 24, 100, 28), (80, 37, 83, 44), (44, 102, 49, 104), (67, 66, 71, 65))
    user.draw("background", (55, 10, 58, 55), (105, 45, 105, 115), (32, 65, 34, 115))
    user.draw(None, (96, 58, 99, 62), (11, 58, 14, 60))
    user.click("Outlines")
    user.shoot("stack-draw")
    user.restart()
    user.click("Find cells →", "3 Check")
    user.go_to_plane(23)
    choose(user.widget, user.widget.check.colors, "volume_um3")
    open_tab(user.widget, "Plot")
    user.shoot("stack-cells")
    open_tab(user.widget, "Gallery")
    user.viewer.dims.ndisplay = 3
    user.viewer.scene.camera.angles = (10, 30, 20)
    user.viewer.scene.camera.zoom *= 0.7
    user.shoot("stack-3d")
    count, out = len(user.rows), run(user)
    assert len(cc.read_table(out / "cells.csv")["volume_um3"]) == count
    assert cc.read(next(out.rglob("*.cells.ome.tif"))).spacing["Z"] == 4


def film(user):
    user.start(*user.copy("stacks/cancer_cell_migration_crop.tif", "films"))
    choose(user.widget, user.widget.image_bar.axes, "TYX")
    user.draw("nucleus", (36, 82, 38, 101), (82, 26, 69, 42), (88, 3, 94, 14), (88, 50, 89, 64))
    user.draw("background", (10, 10, 45, 60, 60, 110), (106, 80, 122, 92), (95, 25, 120, 35))
    user.go_to_plane(40)
    user.draw("nucleus", (106, 28, 93, 43), (48, 71, 62, 78), (115, 110, 117, 126))
    user.draw("background", (10, 10, 45, 25), (58, 35, 60, 62, 72, 78), (125, 15, 112, 55, 90, 62))
    user.restart()
    user.click("3 Check")
    open_tab(user.widget, "Tracks")
    user.click("Track cells")
    user.go_to_plane(40)
    click_at(user.viewer, (41, 47))
    user.shoot("film-tracks")
    count = user.rows["track"].nunique()
    user.click("Cut")
    assert user.rows["track"].nunique() == count + 1
    user.click("Join")
    user.go_to_plane(39)
    click_at(user.viewer, (41, 47))
    assert user.rows["track"].nunique() == count
    assert len(cc.read_table(run(user) / "tracks.csv")) == count


def mitosis(user):
    user.start(*user.copy("stacks/C?-MAX_mitosis.tif", "mitosis"))
    choose(user.widget, user.widget.image_bar.axes, "TCYX")
    user.go_to_plane(0)
    user.draw("nucleus", (111, 66, 110, 84), (107, 93, 110, 106))
    user.draw(
        "background", (45, 63, 95, 80), (125, 80, 150, 97), (20, 120, 170, 140), (20, 30, 180, 30)
    )
    user.go_to_plane(31)
    user.draw("nucleus", (40, 55, 50, 78), (148, 90, 160, 100))
    user.draw("background", (98, 58, 100, 104), (76, 107, 90, 117), (70, 55, 72, 85))
    user.go_to_plane(40)
    user.draw("nucleus", (38, 40, 30, 65), (180, 95, 188, 112))
    user.draw("background", (65, 72, 120, 78, 160, 84), (50, 110, 110, 105, 125, 62))
    user.go_to_plane(50)
    user.draw("nucleus", (22, 61, 40, 65, 58, 62), (148, 96, 157, 106))
    user.draw("background", (100, 52, 130, 72, 116, 105, 124, 122), (40, 100, 80, 130))
    user.click("2 Cells")
    user.widget.setup.form.controls["split"].value = 0
    user.click("3 Check")
    open_tab(user.widget, "Tracks")
    user.click("Track cells")
    user.go_to_plane(35)
    click_at(user.viewer, (27, 58))
    user.shoot("film-division")
    print(cc.read_table(run(user) / "tracks.csv")[["track", "parent", "first", "last"]])


def learning(user):
    user.start(*user.copy("stacks/xyc_8bit__tub_*.tif"))
    user.look(520, 620, 800)
    user.draw("background", (180, 880, 330, 900), (600, 830, 800, 860), (400, 720, 400, 780))
    user.draw("nucleus", (615, 660, 675, 650), (425, 905, 475, 940), (300, 595, 312, 620))
    user.draw(
        None, (375, 495, 400, 510), (410, 410, 435, 435), (610, 470, 635, 455), (352, 340, 362, 375)
    )
    user.draw(
        "cytoplasm", (570, 690, 640, 720, 710, 680), (470, 805, 500, 830), (380, 880, 400, 880)
    )
    user.draw(
        None, (330, 440, 350, 470), (255, 690, 240, 740), (670, 530, 680, 570), (655, 380, 650, 410)
    )
    user.click("Find cells →")
    user.look(330, 500, 520)
    user.shoot("learning-before")
    before, corrected = joined(user, ELSEWHERE), joined(user, NEAR)
    user.click("Split")
    for pair in corrected:
        user.draw(None, line_between(user, *np.reshape(pair, (2, 2))))
    assert not joined(user, NEAR)
    user.click("Accept")
    user.draw(None, *RIGHT)
    user.click("Outline")
    user.draw(None, OUTLINE)
    user.shoot("learning-examples")
    user.restart()
    user.click("2 Cells", "Learn")
    print(user.widget.setup.teaching.verdict.text())
    assert not joined(user, NEAR)
    print(f"{len(corrected)} pairs were split. Of {len(ELSEWHERE)} pairs elsewhere, ", end="")
    print(f"{len(before)} were joined before, and {len(joined(user, ELSEWHERE))} are now.")
    user.look(740, 270, 560)
    user.shoot("learning-after")


def line_between(user, first, second):
    """Give the ends of a line between two nuclei, which lie just outside their cell."""
    labels = user.widget.workspace.cells.reviewed.cells.labels
    across = (second - first)[::-1] * (1, -1) / np.linalg.norm(second - first)
    line = np.rint((first + second) / 2 + np.outer(range(-130, 130), across)).astype(int)
    inside = np.flatnonzero(labels[*line.T] == labels[*first])
    return line[[max(inside[0] - 6, 0), min(inside[-1] + 6, len(line) - 1)]]


def joined(user, pairs):
    """List the pairs of nuclei that are in one cell."""
    labels = user.widget.workspace.cells.reviewed.cells.labels
    return [each for each in pairs if labels[each[:2]] == labels[each[2:]] > 0]


def hue(user):
    user.start(*user.copy("smears/bccd_BloodImage_00351.jpg"))
    user.click("Segment by hue")
    user.shoot("hue")


TUTORIALS = {
    each.__name__: each
    for each in (smears, slide, immunostain, stack, film, mitosis, learning, hue)
}
