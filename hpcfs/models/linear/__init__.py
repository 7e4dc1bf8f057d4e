"""The linear SVM, whose training rows stay on their ranks."""
