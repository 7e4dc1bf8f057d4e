"""The cascade of kernel SVMs."""
