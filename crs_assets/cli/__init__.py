"""The `crs` command: argument handling and printing only."""
