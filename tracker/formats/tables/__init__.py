"""Reading rows of boxes, in two steps.

1. `reader` tells a file's kind, and its parser gives `Cells`: columns under the roles that `header` finds.
2. `rows` checks those, and makes detections or tracks of them, with what `extras` reads beside.
"""
