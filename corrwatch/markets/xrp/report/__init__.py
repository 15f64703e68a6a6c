"""`corrwatch report`: the XRP paper's analysis, repeated on the archive."""
