"""Every figure of docs/benchmarks.md and its pages. Run `python -m benchmarks --help`."""

# A part is a function that returns its tables by name, each a list of rows. These are the parts of each module.
_MODULES = {
    "first_paper": ["first_paper", "first_paper_resnet"],
    "photos": ["extraction", "photo_alternatives", "complete_tuples", "uncertain"],
    "retrieval": ["rare_labels", "search"],
    "everyday": ["everyday", "text_search", "label_vectors"],
    "continuing": ["corrections", "more_data"],
    "second_paper": ["second_paper"],
    "alignment": ["held_out_texts", "text_alternatives", "text_curves", "parse"],
    "unseen_tables": ["unseen_tables", "answers"],
    "large_tables": ["whole_catalogue", "wide_tables"],
    "partial_labels": ["partial_labels"],
    "reviewing": ["reviewing"],
    "core_speed": ["gradient", "decoding", "arank_speed"],
    "solver_speed": ["nuclear"],
    "encoder_speed": ["annotating", "approximations"],
    "command_speed": ["extracting", "training", "aligning", "start_up"],
    "small_inputs": ["small_inputs"],
    "scale": ["many_photos", "cached_photos", "many_lines", "more_rows", "many_rows", "many_labels"],
}
PARTS = {part: module for module, parts in _MODULES.items() for part in parts}
