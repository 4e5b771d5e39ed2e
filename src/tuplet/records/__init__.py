"""From text beside a table to the records that each line describes. Start at `task.py` or `aligner.py`.

A line's way to its result:

    task.py             `tuplet.align`: reads the inputs, and runs an `Aligner`
    join.py             two tables become scenarios; time_columns.py and windows.py join by time
    scenario.py         a text with its candidate records; frames.py reads them from a data frame
    schema.py           how each field of a record is read, as profiling.py infers it
    aligner.py          `Aligner` learns; pipeline.py scores, in the amounts that portions.py cuts
    batch.py            every link of a line and a candidate, as flat arrays; groups.py shortlists the candidates
    method.py           the interface of a method, which scores the links; methods.py makes one by name
    limits.py           imposes what the user knows on the `Scored` links of scored.py; known_links.py has their answers
    results.py          a dict for each line; layouts.py as a table, page.py as a page; queue.py orders them for review

The methods:

    default_method.py   the scorer of matching/, corrected by the word mixture of mixture/
    corrections.py      that correction, with competition.py and answer_weights.py
    ranker/             the second paper's method
    corpus.py           a batch as tokens, for the mixture and the ranker; ngrams.py and numbering.py help
    parser/             from a line alone to a record; parses.py has its input and results

model_files.py saves an aligner, less what privacy.py keeps out. format1.py opens those of 0.1.0.
"""
