"""`corrwatch report`: the FX paper's analysis, repeated on the archive."""
