"""Pages that open offline: results to look through, and what a model learnt."""
