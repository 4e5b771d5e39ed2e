"""From captions and corrections to a photo model."""
