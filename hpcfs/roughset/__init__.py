"""Neighborhood rough sets: positive regions, reduction and updates.

Read space, search, conflicts, deletion and significance for the method, and then finder, tree,
grid, lanes and walk for how neighbours are found.

- A *foe* of a row is a neighbour of another class, and a *friend* is one of the same class.
- A row is *positive* if it has no foe. The others form the *boundary*.
- A *witness* of a column is a positive row that gets a foe when the column is removed.
"""
