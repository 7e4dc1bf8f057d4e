"""Held-out rows, predictions and their scores, comparing criteria, and automatic k."""
