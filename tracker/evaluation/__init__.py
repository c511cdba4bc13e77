"""Scores of tracks and detections against ground truth."""

from tracker.evaluation.detection import evaluate_detections
from tracker.evaluation.scorer import Scorer
from tracker.evaluation.scores import Scores
from tracker.evaluation.tracking import evaluate

__all__ = ["Scorer", "Scores", "evaluate", "evaluate_detections"]
