"""What each alert of a watch would have done on its history, under each of some settings."""
