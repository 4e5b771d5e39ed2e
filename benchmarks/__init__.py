"""Every figure of docs/benchmarks.md. Run `python -m benchmarks --help`."""

# Each part is the function of that name, in this module. It returns its tables by name, each a list of rows.
PARTS = {
    **dict.fromkeys(["first_paper", "first_paper_resnet"], "first_paper"),
    **dict.fromkeys(["extraction", "photo_alternatives", "rare_labels", "search", "uncertain"], "photos"),
    "complete_tuples": "photos",
    **dict.fromkeys(["everyday", "text_search", "label_vectors"], "everyday"),
    **dict.fromkeys(["corrections", "more_data"], "continuing"),
    **dict.fromkeys(["second_paper", "held_out_texts", "text_alternatives", "text_curves", "parse"], "alignment"),
    **dict.fromkeys(["unseen_tables", "answers"], "unseen_tables"),
    **dict.fromkeys(["whole_catalogue", "wide_tables"], "large_tables"),
    "partial_labels": "partial_labels",
    "reviewing": "reviewing",
    **dict.fromkeys(["gradient", "nuclear", "decoding", "arank_speed"], "core_speed"),
    **dict.fromkeys(["approximations", "extracting", "training", "aligning", "start_up"], "command_speed"),
    "annotating": "encoder_speed",
    "small_inputs": "small_inputs",
    **dict.fromkeys(["many_photos", "cached_photos", "many_lines", "more_rows", "many_rows", "many_labels"], "scale"),
}
