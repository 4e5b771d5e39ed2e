"""Alternatives for a whole catalogue, as commands to time: python -m benchmarks.catalogue_peers PEER TEXTS ROWS OUTPUT

Each reads the two CSV files, finds every text's best rows, and writes the best. It imports no more than it needs.
"""

import csv
import sys
from pathlib import Path

import numpy as np

TOP = 10


def tf_idf(texts, rows):
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sparse_dot_topn import sp_matmul_topn

    # A gram of over 5% of the rows says little, and costs most of the time.
    grams = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3), max_df=0.05, dtype=np.float32)
    catalogue = grams.fit_transform(rows).T.tocsr()
    return sp_matmul_topn(grams.transform(texts), catalogue, top_n=TOP, sort=True).argmax(axis=1).A1


def bm25(texts, rows):
    import bm25s

    index = bm25s.BM25()
    index.index(bm25s.tokenize(rows, show_progress=False), show_progress=False)
    return index.retrieve(bm25s.tokenize(texts, show_progress=False), k=TOP, show_progress=False)[0][:, 0]


def fuzzy_join(texts, rows):
    import pandas
    import skrub

    right = pandas.DataFrame({"row": rows, "position": range(len(rows))})
    return skrub.fuzzy_join(pandas.DataFrame({"text": texts}), right, left_on="text", right_on="row")["position"]


def _lines(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return [" ".join(row) for row in csv.reader(file)][1:]


if __name__ == "__main__":
    peer, texts, rows, output = sys.argv[1:]
    best = {"tf_idf": tf_idf, "bm25": bm25, "fuzzy_join": fuzzy_join}[peer](_lines(texts), _lines(rows))
    lines = [f"{text},{int(row)}\n" for text, row in enumerate(best)]
    Path(output).write_text("".join(["id,record_id\n", *lines]), encoding="utf-8")
