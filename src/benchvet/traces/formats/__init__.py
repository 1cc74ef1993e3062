"""One module for each way of recording a trajectory."""
