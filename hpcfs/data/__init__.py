"""Datasets in memory, and how they are prepared: labels, terms, TF-IDF, the numeric view."""
