"""Any number of features: a few hundred basis functions, and a direct solve."""
