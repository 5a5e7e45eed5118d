"""Results as text for people: tables for a paper, a methods paragraph, and the report."""

from receiptstats.report.build import make_report
from receiptstats.report.markup import to_latex, to_markdown
from receiptstats.report.methods import methods
from receiptstats.report.record import Report

__all__ = ["Report", "make_report", "methods", "to_latex", "to_markdown"]
