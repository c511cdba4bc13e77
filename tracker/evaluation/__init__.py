"""Scores of tracks and detections against ground truth."""

from tracker.evaluation.scorer import Scorer
from tracker.evaluation.scores import Scores
from tracker.evaluation.tracking import Evaluation, evaluate

__all__ = ["Evaluation", "Scorer", "Scores", "evaluate"]
