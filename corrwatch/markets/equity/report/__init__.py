"""`corrwatch report`: the thesis's analysis, repeated on the archive."""
