"""Kedro pipelines: one folder a stage, joined into whole systems by `training_graph`."""
