"""A few contexts in place of all n: the important ones, a sample of the rest, and each word's nearest."""
