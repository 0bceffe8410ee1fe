# Progress goes to standard error, one line a stage. Set `kedro` to INFO to see every node and dataset.
version: 1
disable_existing_loggers: false
formatters:
  plain:
    format: "%(message)s"
handlers:
  console:
    class: logging.StreamHandler
    formatter: plain
    stream: ext://sys.stderr
loggers:
  kedro:
    level: CRITICAL
  kedro.runner:
    level: WARNING  # how to resume a failed run
  spoken_lid:
    level: INFO
root:
  handlers: [console]
