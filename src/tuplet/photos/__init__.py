"""From photos to tuples. Start at `annotator.py`, which holds the public `Annotator`.

A photo's way to its result:

    inputs.py           files, folders and images in memory; images.py makes a picture of an array
    pipeline.py         runs the next two steps, here or on a cluster
    encoder.py          a picture's vector, computed once; files/ finds and decodes the files
    model.py            `PhotoModel`: from vectors to a distribution over tuples; fields.py has each field's labels
    labelling.py        a result; likely_tuples.py and complete_tuples.py choose its tuples, calibration.py its chances
    answers.py          what the user has said, which overrules the model
    layouts.py          results as a table; gallery.py as a page

Beside it:

    search.py           scores photos for a query that asking.py builds; answered_search.py obeys the answers
    wording.py          adds, drops and merges labels; new_classes.py gives a new one weights, from its prompts.py
    sidecars.py         `Sidecars`, with keywords.py, sidecar_draft.py and tagging.py
    storage.py          the model file
    training/           learns a model
"""
