"""Tables, photos and their metadata, model files, and the one atomic writer."""
