"""The `Graph`, and the ways to make one."""
