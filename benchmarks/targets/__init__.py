"""Selection for numbers and for sets of labels, beside other libraries."""
