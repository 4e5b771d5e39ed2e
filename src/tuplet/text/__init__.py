"""Reading text. Nothing here knows of photos, records or models.

The aligner reads any script as *terms*, which are lower-case words and numbers:

    terms.py        a text's terms
    numbers.py      numerals, numbers in words, and the number in a table's cell
    moments.py      times of day and dates, rewritten in one form
    spelling.py     how alike two terms are spelt
    first_terms.py  terms as 0.1.0 read them, for the models that it saved

Captions and labels are English words:

    tokens.py       sentences and their words
    lemmas.py       the base forms of nouns and verbs
    lexicon.py      small closed classes of words
    language.py     whether a caption is in another language
    counting.py     "1 photo" and "2 photos", for messages
"""
