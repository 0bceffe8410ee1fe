"""The two papers' tables, figures and findings."""
