"""`./run matrix`: polyop on every driver and compiler that runs without a GPU."""
