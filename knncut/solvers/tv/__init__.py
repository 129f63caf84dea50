"""The tight total-variation relaxation, minimised by a sequence of convex programs."""
