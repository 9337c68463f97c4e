"""Turning a table into the numbers that a model is fitted on."""

from deapx.data.columns import NumberColumn
from deapx.data.encoder import TableEncoder, check_table
from deapx.data.scaling import SCALES, fit_scaling

__all__ = ["SCALES", "NumberColumn", "TableEncoder", "check_table", "fit_scaling"]
