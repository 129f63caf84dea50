"""The `knncut` command."""
