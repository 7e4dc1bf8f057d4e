"""How often the intervals and the tests are wrong, on data whose truth is known."""
