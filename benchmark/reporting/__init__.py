"""Stored runs -> tables, statistics, figures and the HTML report. Nothing here trains."""
