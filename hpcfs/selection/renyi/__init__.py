"""Selection by quadratic Rényi mutual information, with a vote among subsets of the rows.

Read gaussians, products, regression, piece, voting and sweeps, in that order. `layout` chooses
among the sparse and dense products, and `label_gaussians` serves the targets that are not classes.

- A *model* is one covariance matrix: that of all the rows, or a class's.
- The *design* is the target as columns, and a column's *sums* are its products with those: for
  classes, its sum in each class.
- A *piece* is one subset's rows on one slice of the columns.
- A subset's *leaders* are its best columns for the next round, and the very best is its *nominee*.
- The *shortlist* joins all leaders. On it, rank 0 makes *guesses* at the next winners; *picks* are
  their places in the shortlist.
- A *sweep* is one pass over the data, which puts up to 16 guesses *on trial* for the vote to judge.
- *Lane* r of a SIMD vector holds a figure as it would be after guess r.
- *Tiles*, *bands* and *panels* are runs of rows that are worked on together: of the data, of the
  shortlist's columns, and of a triangular factor.
"""
