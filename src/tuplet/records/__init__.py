"""From text beside a table to the records that each line describes."""
