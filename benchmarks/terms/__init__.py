"""The parts of the benchmarks of text: corpora, peers and speed."""
