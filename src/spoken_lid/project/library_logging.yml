# For training from Python: quieten Kedro, and leave the program's own handlers as they are.
version: 1
incremental: true
loggers:
  kedro:
    level: CRITICAL
  spoken_lid: {}
