"""Reading users' tables and times, and writing files safely. Nothing here knows of photos or records.

table.py          `Table`: a file or a data frame in memory, with errors that name the line
table_files.py    the rows of a file, by its suffix; workbooks.py and grids.py find their header
result_tables.py  the rows of a table that Tuplet itself wrote
frames.py         telling data frames, columns and blanks from plain values
cells.py          one cell, as text, as a key and as JSON
times.py          columns of times on one scale; timestamps.py parses each
output.py         the JSON and UTF-8 that Tuplet writes
model_file.py     a model on disk; model_values.py puts nested Python values into one
atomic.py         the one way to write a file
paths.py          many paths, as strings
"""
