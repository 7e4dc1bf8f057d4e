"""The classifiers, and the self-contained model that holds one."""
