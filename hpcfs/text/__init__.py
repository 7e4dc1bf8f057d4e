"""From documents to terms, their counts and TF-IDF."""
