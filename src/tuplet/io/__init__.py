"""Tables, model files and the one atomic writer."""
