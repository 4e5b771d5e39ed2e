"""Results, and how they become tables, files and pages.

A result is a dict. Each kind of result has a `Layout` (layout.py), which says how it becomes rows, JSON and a page.
Each output format has a writer (files.py), which works for every layout.
"""
