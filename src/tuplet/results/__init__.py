"""Results, and how they become tables, files and pages."""
