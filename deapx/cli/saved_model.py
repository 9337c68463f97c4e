"""Opening the model file that a command names."""

from pathlib import Path
from typing import Any

import deapx
from deapx.cli.summary import NOTES_KEY
from deapx.estimators import Estimator


def open_model(path: Path) -> tuple[Any, dict[str, Any]]:
    """Return the classifier, and what ``deapx fit`` recorded: nothing, if Python saved it."""
    model = deapx.load(path)
    if not isinstance(model, Estimator) or not hasattr(model, "classes_"):
        raise ValueError(f"{path} holds no fitted classifier. Open it in Python, with deapx.load.")
    return model, deapx.model_files.read_notes(path).get(NOTES_KEY, {})
