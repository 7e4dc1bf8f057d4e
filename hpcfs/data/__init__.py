"""`Dataset`, with its `Target`, `Preparation` and provenance; the numeric view; folds."""
