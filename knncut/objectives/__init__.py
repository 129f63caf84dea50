"""What a partition or a function on a graph is worth."""
