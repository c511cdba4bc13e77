"""Prints as JSON what Datumaro and the Label Studio SDK make of one clip's folder.

Both bring their own OpenCV, so this runs in an environment of its own: the Python in $READERS_PYTHON.
"""

import json
import sys
import zipfile
from pathlib import Path

from datumaro import AnnotationType, Dataset
from label_studio_sdk.label_interface import LabelInterface


def boxes(path, format_name, frame_of):
    dataset = Dataset.import_from(str(path), format_name)
    labels = dataset.categories()[AnnotationType.label]
    return [
        {"frame": frame_of(item), "box": list(map(float, box.points)), "label": labels[box.label].name}
        | box.attributes
        for item in dataset
        for box in item.annotations
    ]


folder = Path(sys.argv[1])
zipfile.ZipFile(folder / "cvat-mot.zip").extractall(folder.parent / "mot")
interface = LabelInterface((folder / "label-studio-config.xml").read_text(encoding="utf-8"))
interface.validate()
(task,) = json.loads((folder / "label-studio.json").read_bytes())
errors = interface.validate_prediction(task["predictions"][0], return_errors=True)
task["predictions"][0]["result"][0]["value"]["sequence"][0]["x"] = 101
report = {
    "cvat": boxes(folder / "cvat.xml", "cvat", lambda item: item.attributes["frame"]),
    "mot": boxes(folder.parent / "mot", "mot_seq", lambda item: int(item.id) - 1),
    "errors": errors,
    "has_its_data": interface.validate_task({"data": task["data"]}),
    "accepts_a_wrong_box": interface.validate_prediction(task["predictions"][0]),
    "labels": interface.get_control("labels").labels,
}
print(json.dumps(report))
