"""The scikit-learn classes: check arrays, then call the same computation as the commands."""
