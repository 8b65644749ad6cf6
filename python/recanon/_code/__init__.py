"""What a side of `ab` would run: the code of each point, and all that acts on it after it is written."""
