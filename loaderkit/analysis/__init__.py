"""What measurements mean: statistics and stored results. Starts no process."""
