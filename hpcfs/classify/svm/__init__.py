"""The row-sharded linear SVM, and the cascade of kernel SVMs."""
