"""Selection by quadratic Rényi mutual information, with a vote among subsets of the rows."""
