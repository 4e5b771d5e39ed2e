"""The local app of `tuplet review`: its routes, and the answers that they store."""
