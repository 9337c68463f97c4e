"""A study's results as one self-contained HTML page."""

from deapx.study.report.page import write_report

__all__ = ["write_report"]
