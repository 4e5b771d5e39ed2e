"""Reading users' tables and times, and writing files safely. Nothing here knows of photos or records.

table.py        `Table`: a file or a data frame in memory, with errors that name the line
tables.py       the rows of a file, by its suffix; workbooks.py and grids.py find their header
cells.py        one cell, as text, as a key and as JSON
times.py        columns of times on one scale; timestamps.py parses each
results.py      the text that Tuplet writes, and reading it back
model_file.py   a model on disk; values.py puts nested Python values into one
atomic.py       the one way to write a file
paths.py        many paths, as strings
"""
