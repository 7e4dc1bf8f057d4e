"""Exact KNN, RS-KNN, the linear SVM and the cascade SVM."""
