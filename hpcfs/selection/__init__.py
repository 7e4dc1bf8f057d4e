"""Greedy feature selection: the loop, the vote and the criteria."""
