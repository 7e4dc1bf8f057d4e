"""Speed and memory, beside the fastest peers. Run `make bench`."""
