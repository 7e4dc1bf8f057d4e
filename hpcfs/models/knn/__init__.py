"""Exact cosine KNN, RS-KNN on the same search, and Euclidean KNN for tables."""
