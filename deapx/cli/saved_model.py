"""Opening the model file that a command names."""

from pathlib import Path
from typing import Any

from sklearn.base import is_classifier, is_regressor

import deapx
from deapx.cli.summary import NOTES_KEY
from deapx.estimators import Estimator


def open_model(path: Path) -> tuple[Any, dict[str, Any]]:
    """Return the estimator, and what ``deapx fit`` recorded: nothing, if Python saved it."""
    model = deapx.load(path)
    is_fitted = isinstance(model, Estimator) and hasattr(model, "encoder_")
    if not (is_fitted and (is_classifier(model) or is_regressor(model))):
        raise ValueError(
            f"{path} holds no fitted classifier or regressor. Open it in Python, with deapx.load."
        )
    return model, deapx.model_files.read_notes(path).get(NOTES_KEY, {})
