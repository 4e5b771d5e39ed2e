"""From photos' captions and the user's own tuples to a photo model. These are the steps of `Annotator.fit`.

1. `sources` gathers each photo's captions and tuples. `caption_files` and `tuple_files` read them from files, and
   `in_memory` from data frames and mappings.
2. `trainer` runs the remaining steps. With `starting_model`, it decides whether to continue from a model or to start
   afresh.
3. `examples` turns the sources into examples: the extractor reads each caption, `mentions` adds what else it names, and
   `vocabulary` chooses each field's labels. `report` tells the user what was kept and what was dropped.
4. Once the photos are encoded, the model is fitted in one of two ways.
   - `afresh` fits a new chain CRF. `label_kinds` lists the kinds of label vectors, and `label_vectors` builds their
     matrices, with `word_vectors` to read a word2vec file.
   - `continuing` fits a correction to a model. `own_words` gives that model the archive's labels, and `targets` puts
     the examples in terms of its classes.
5. Either way, `photo_statistics` records where the training photos lie, and `held_out` answers the held-out photos.

An *example* is one photo's weighted tuples. An *answer* is the part of it that the user wrote, and a *denial* is what
the user says that the photo is not.
"""
