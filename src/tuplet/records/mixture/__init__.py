"""The word mixture, which learns from the texts what their words mean."""
