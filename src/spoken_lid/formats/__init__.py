"""Text formats that people exchange: tables, phone labels and timelines."""
