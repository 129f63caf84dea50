"""Every decision about fragments, size floors and the number of clusters."""
