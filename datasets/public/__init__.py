"""The built-in data sets, one a file, and how their files are found or downloaded."""
