"""One module a format. Each reads a file into a plain tree, or as code, and writes it other ways."""
