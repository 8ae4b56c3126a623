"""What turns windows of sound into sources: the networks, their discriminators, and the classical baselines."""
