"""Data and results as Python objects, without scikit-learn."""
