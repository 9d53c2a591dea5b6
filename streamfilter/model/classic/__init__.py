"""How models of the classic methods score: features, and a classifier over them, all held as plain arrays."""
