"""Photos on disk: finding and decoding them, their metadata, and XMP."""
