"""Up to three features: a histogram, a full box of cosines, and an iterative solve."""
