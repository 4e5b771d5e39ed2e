"""Chain inference, losses, penalties and solvers: arrays in, arrays out."""
