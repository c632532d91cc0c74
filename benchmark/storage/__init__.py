"""The record of a run, the folder that keeps the records, and their mirror in MLflow."""
