import json
import pickle

import numpy as np
import pytest

from tracker import InputError
from tracker.formats.detections import read_detections
from tracker.formats.sequences import read_sequences
from tracker.formats.tracks import read_tracks
from tracker.formats.truth import read_truth

MOT = "1,-1,10.5,20,30,40,0.9,-1,-1,-1\n1,-1,1200.25,60,8,6,0.5,-1,-1,-1\n3,-1,-11,21,30,40.5,0.75,-1,-1,-1\n"
CSV = "frame,x1,y1,x2,y2,score\n1,10.5,20,40.5,60,0.9\n1,1200.25,60,1208.25,66,0.5\n3,-11,21,19,61.5,0.75\n"
ROWS = [
    [0, 10.5, 20, 40.5, 60, 0.9, 0],
    [0, 1200.25, 60, 1208.25, 66, 0.5, 0],
    [2, -11, 21, 19, 61.5, 0.75, 0],
]
BODY = CSV.partition("\n")[2]


def european(text):
    return text.replace(",", ";").replace(".", ",")


def quoted(text, separator=","):
    return "".join(",".join(f'"{cell}"' for cell in line.split(separator)) + "\n" for line in text.split())


def last_row_first(text):
    lines = text.splitlines(keepends=True)
    return "".join([*lines[:-3], lines[-1], *lines[-3:-1]])


HABITS = {
    "clean": lambda text: text,
    "byte-order mark": lambda text: "\ufeff" + text,
    "windows": lambda text: text.replace("\n", "\r\n"),
    "old mac": lambda text: text.replace("\n", "\r"),
    "no last line end": str.rstrip,
    "tabs": lambda text: text.replace(",", "\t"),
    "bars": lambda text: text.replace(",", "|"),
    "semicolons": lambda text: text.replace(",", ";"),
    "spaces": lambda text: text.replace(",", " "),
    "aligned": lambda text: "  " + text.replace(",", "   ").replace("\n", " \n  "),
    "padded": lambda text: text.replace(",", " , "),
    "decimal commas": european,
    "decimal commas and tabs": lambda text: european(text).replace(";", "\t"),
    "decimal commas in quotes": lambda text: quoted(european(text), ";"),
    "excel": lambda text: (
        "\ufeffsep=;\r\nGate 3;;;\r\n;;;\r\n" + european(text).replace("\n", ";;\r\n") + ";;;\r\n"
    ),
    "thousands": lambda text: text.replace("1200.25", '"1,200.25"'),
    "european thousands": lambda text: european(text).replace("1200,", "1.200,"),
    "typographic minus": lambda text: text.replace("-", "\N{MINUS SIGN}"),
    "quotes": quoted,
    "upper case": str.upper,
    "title": lambda text: 'Camera 2, 12 March 2024: the 5" lens\n\n' + text,
    "empty rows": lambda text: "\n" + text.replace("\n", "\n\n,,,\n \n"),
    "comments": lambda text: "# made by us\n" + text + "#4,1,2,3,4,5\n# the end, at last\n",
    "unsorted": last_row_first,
    "from 0": lambda text: ("\n" + text).replace("\n1,", "\n0,").replace("\n3,", "\n2,"),
    "frames as floats": lambda text: text.replace("\n3,", "\n3.0e0,"),
}


@pytest.mark.parametrize("text", [MOT, CSV], ids=["mot", "csv"])
@pytest.mark.parametrize("habit", HABITS)
def test_files_as_people_save_them(save, text, habit):
    assert read_detections(save(HABITS[habit](text))).rows.tolist() == ROWS


@pytest.mark.parametrize(
    "text",
    [
        "Frame ID,xmin (px),ymin (px),xmax (px),ymax (px),Confidence\n" + BODY,
        "frame,x0,y0,x1,y1,conf\n" + BODY,
        "# frame x1 y1 x2 y2 score\n" + BODY.replace(",", " "),
        "frame,id,bb_left,bb_top,bb_width,bb_height,conf,x,y,z\n" + MOT,
        "0,1,2,3,4,5,6,7,8,9\n" + MOT,
        CSV.replace("\n3,", "\nframe,x1,y1,x2,y2,score\n3,"),
        ",score,h,w,cy,cx,frame,note\n0,.9,40,30,40,25.5,1,\n1,.5,6,8,63,1204.25,1,a\n2,.75,40.5,30,41.25,4,3,\n",
        "width,height,frame,left,top,right,bottom,score\n"
        + "".join(f"1920,1080,{row}\n" for row in BODY.split()),
        "\n\n".join(
            json.dumps(dict(zip(CSV.split()[0].split(","), map(float, row.split(",")), strict=True)))
            for row in BODY.split()
        ),
    ],
)
def test_other_headers(save, text):
    assert read_detections(save(text)).rows.tolist() == ROWS


@pytest.mark.parametrize(
    "row",
    [
        "1,-1,1,2,3,4,-1,-1,-1,-1",
        "1,-1,1,2,3,4",
        "frame,x,y,w,h\n1,1,2,3,4",
        "frame,x,y,w,h,score\n1,1,2,3,4,",
    ],
)
def test_no_score_is_a_score_of_1(save, row):
    assert read_detections(save(row)).rows.tolist() == [[0, 1, 2, 4, 6, 1, 0]]


@pytest.mark.parametrize(
    ("tail", "number"), [("3", 3), ("3,-1,-1", 3), ("3,1", 3), ("3,7,0", 0), ("2.5,1,-1", 0)]
)
def test_the_eighth_column_is_a_class_or_a_place_in_the_world(save, tail, number):
    assert read_detections(save(f"1,-1,1,2,3,4,0.5,{tail}")).rows[0, 6] == number


def test_class_names(save):
    labels = ["Vélo", "car", "ve\N{COMBINING ACUTE ACCENT}lo", " CAR"]
    found = read_detections(save("frame,x,y,w,h,class\n" + "".join(f"1,1,2,3,4,{name}\n" for name in labels)))
    assert found.rows[:, 6].tolist() == [1, 0, 1, 0]
    assert found.class_names == {0: "car", 1: "Vélo"}
    found = read_detections(save("frame,x,y,w,h,name,class_id\n1,1,2,3,4,bus,5\n1,1,2,3,4,,7\n"))
    assert (found.rows[:, 6].tolist(), found.class_names) == ([5, 7], {5: "bus"})


def test_first_frame_is_for_a_file_with_an_empty_frame_0(save):
    assert read_detections(save(MOT), first_frame=0).rows[:, 0].tolist() == [1, 1, 3]
    with pytest.raises(InputError, match="line 1: frame is 0"):
        read_detections(save("0,-1,1,2,3,4"), first_frame=1)


CORNERS = "".join(f"{n},-1,{10 * n},5,{10 * n + 30},50,1\n" for n in range(1, 20))
FAULTS = [
    ("", "is empty"),
    ("hello\nworld\n", "no table"),
    (CSV.encode("utf-16"), "not UTF-8"),
    (b"frame,x,y,w,h,class\n1,1,2,3,4,v\xe9lo\n", "line 2: not UTF-8"),
    (MOT.replace("60", '"60'), "line 2: a quote"),
    (BODY, "line 1: id is 10.5.*header"),
    ("1,10,20,40,60,0.9,2\n", "line 1: height is 0.9.*header"),
    (CORNERS, "line 1: width is 40.*corner"),
    ("Bild,links,oben,rechts,unten,Wert\n" + BODY, "line 1: no column for frame"),
    ("frame,x1,y1,x2,score\n1,2,3,4,1\n", "line 1: no column for y2"),
    ("frame,x1,y1,x2,y2,score,conf\n", "both 'score' and 'conf'"),
    ("camera,frame,x,y,w,h\ngate,1,1,2,3,4\nyard,1,1,2,3,4\n", "line 3: camera is 'yard'"),
    ("1,2,3\n" + MOT, "line 1: 3 columns"),
    (MOT.replace(".", ","), "line 1: 12 columns"),
    (CSV.replace("1200.25", "1200,25"), "line 3: more than the table's 6 columns"),
    (MOT.replace("\n3", "3"), "line 2: more than"),
    (MOT.replace("60,8,", "60,"), "line 2: z is empty"),
    (MOT[:-20], "line 3: .* is empty"),
    ("Title\n\n" + CSV.replace("\n3,", "\n\n#N/A,"), "line 7: frame is '#N/A'"),
    (CSV.replace("66", "n/a"), "line 3: y2 is 'n/a', not a number"),
    (MOT.replace("10.5", "nan"), "line 1: x1 is nan"),
    (MOT.replace("0.75", "inf"), "line 3: score is inf"),
    (MOT.replace("0.75", "-1"), "line 3: score is -1"),
    (CSV.replace("\n3,", "\n2.5,"), "line 4: frame is 2.5"),
    (CSV.replace("\n3,", "\n-3,"), "line 4: frame is -3"),
    (CSV.replace("\n3,", "\n1700000000000,"), "line 4: frame .* to 2147483647"),
    (european(CSV).replace("1200,25", "1.200"), "line 3: x1 is '1.200'.*both , and"),
    ("1;1;900;5;20;20\n2;1;1.005;5;20;20\n", "line 2: x1 is '1.005', a decimal or a thousand"),
    ("1;1;900;5;20;20\n2;1;1,005;5;20;20\n", "line 2: x1 is '1,005', a decimal or a thousand"),
    ("frame,x,y,w,h,class\n1,1,2,3,4,0\n1,1,2,3,4,2\n1,1,2,3,4,2x\n", "line 4: class is '2x'"),
    ("frame,x,y,w,h,class\n1,1,2,3,4,car\n1,1,2,3,4,\n", "line 3: class is empty"),
    ('{"frame":1,"x":1,"y":2,"w":3,"h":4}\n\n{"frame":2,"x":1,"y":2,"w":3}', "line 3: height is empty"),
    ('{"frame":1,"x":1,"y":2,"w":3,"h":4}\n' * 401 + '{"frame":2,"x":nan}', "line 402: JSON is malformed"),
    ('{"frame":1,"x":1,"y":2,"w":3,"h":4}\n{"frame":2,"x":1', "line 2: .*one JSON object"),
]


@pytest.mark.parametrize(("text", "message"), FAULTS, ids=[message for _, message in FAULTS])
def test_what_is_wrong_or_ambiguous_is_named(save, text, message):
    with pytest.raises(InputError, match=message) as error:
        read_detections(save(text))
    assert "boxes.csv" in str(error.value)
    assert "\n" not in str(error.value)


def test_a_misspelt_score_column_is_reported(save, caplog):
    read_detections(save(CSV.replace("score", "scroe")))
    assert "'scroe' is not read" in caplog.text


def test_a_header_alone_means_no_boxes(save):
    assert read_detections(save("frame,x1,y1,x2,y2\n")).rows.shape == (0, 7)
    assert read_tracks(save("")).shape == (0, 9)


def test_what_is_not_a_file(tmp_path):
    for path, message in (tmp_path / "gone.txt", "No such file"), (tmp_path, "directory"):
        with pytest.raises(InputError, match=message):
            read_detections(path)


TRUTH = "1,1,0,0,5,5,1,1,1\n1,2,0,0,5,5,0,7,1\n1,3,0,0,5,5,0,6,1\n1,4,0,0,5,5,1,3,1\n1,5,0,0,5,5,0,1,1\n"


@pytest.mark.parametrize(
    ("name", "header", "rules", "scored", "distractors"),
    [
        ("a/gt/gt.txt", "", "auto", [1], [2]),
        ("a/gt/gt.txt", "frame,id,x,y,w,h,conf,class,visibility\n", "auto", [1], [2]),
        ("MOT20-03/gt/gt.txt", "", "auto", [1], [2, 3]),
        ("a/gt/gt.txt", "", "mot20", [1], [2, 3]),
        ("a/gt/gt.txt", "", "all", [1, 4], []),
        ("a/gt/gt.txt", "frame,id,x,y,w,h,score,class,note\n", "auto", [1, 4], []),
        ("cvat/gt/gt.txt", "", "auto", [1, 4], []),
    ],
)
def test_which_truth_is_scored(save, name, header, rules, scored, distractors):
    save("car\n", "cvat/gt/labels.txt")
    truth = read_truth(save(header + TRUTH, name), rules)
    assert (truth.ids[truth.scored].tolist(), truth.ids[truth.distractor].tolist()) == (scored, distractors)


def test_truth_that_the_rules_leave_out_is_reported(save, caplog):
    read_truth(save(TRUTH))
    assert "--rules all" in caplog.text


def test_a_folder_of_sequences(save, tmp_path):
    save(MOT, "b/det/det.txt")
    save(TRUTH, "b/gt/gt.txt")
    save("\ufeff[sequence]\r\nFRAMERATE = 29,97\r\nseqLength=9\r\n", "b/seqinfo.ini")
    save(MOT, "a/det/det.txt")
    box = '<box frame="{}" keyframe="1" outside="0" xtl="1" ytl="2" xbr="3" ybr="4"/>'
    save(
        f'<annotations><track id="0" label="car">{box.format(1)}{box.format(2)}</track></annotations>',
        "a/gt/x.xml",
    )
    with pytest.raises(InputError, match="a has no frame rate"):
        read_sequences(tmp_path)
    first, second = read_sequences(tmp_path, fps=5)
    assert (first.name, first.fps, first.length, first.truth.frames.tolist()) == ("a", 5, 3, [1, 2])
    assert np.array_equal(second.detections, ROWS)
    assert [(each.fps, each.length) for each in read_sequences(tmp_path / "b")] == [(29.97, 9)]
    save("[Sequence]\nframeRate=fast\n", "b/seqinfo.ini")
    with pytest.raises(InputError, match=r"frameRate in .*seqinfo\.ini"):
        read_sequences(tmp_path / "b")


def test_the_result_is_a_pair_that_carries_its_table(tmp_path):
    (tmp_path / "boxes.csv").write_text("frame,x,y,label\n1,2,3,ant\n")
    found = pickle.loads(pickle.dumps(read_detections(tmp_path / "boxes.csv")))
    assert (len(found), found[0].tolist(), found[1]) == (2, [[0, 2, 3, 2, 3, 1, 0]], {0: "ant"})
    assert (found.rows is found.table.rows, found.table.box_format) == (True, "xy")
