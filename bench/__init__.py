"""Times polyop beside its peers, in one process and on the same cores. Run by `./run bench`."""
