"""The constants of `cluster` that were fitted to data. `python -m benchmarks.fit` chooses them."""

# In a plane, edges weigh as the spacing of the points to minus this power.
DENSITY_POWER = 4.0
# The tree merges within Louvain's communities at this resolution before it merges across them.
COMMUNITY_RESOLUTION = 0.6

# How deep chance can make a split; see chance.py. In a cloud, the first is for each unit of
# ln(vertices) / dimension. The next two raise it along a line, and in a part that stands apart.
CLOUD_LUCK, LINE_LUCK, PART_LUCK = 1.06, 0.56, 0.97
# In a random graph, for each unit of 1 / √degree.
NETWORK_LUCK = 2.63
# A cloud gets this over √dimension more. Clusters are weak if so much again would explain them.
MARGIN = 0.81

# Every boundary counts as this share of an edge more, so that no separation is infinite.
ALLOWANCE = 0.05
# The logarithm of a cluster's separation counts within these limits.
LEAST_SEPARATION, MOST_SEPARATION = -1.15, 2.66
# What the evidence adds to it for a cluster's size, for its conductance, and for every cluster.
SIZE_WEIGHT, CONDUCTANCE_WEIGHT, OFFSET = 0.59, 2.37, -0.99
# A rung's odds are exp(SHARPNESS × score), for each unit of entropy that it spans. The finest rung
# that beats chance spans FINEST_SPAN more.
SHARPNESS, FINEST_SPAN = 10.22, 1.36

# Cuts are made at this many times the price at which a rung breaks even, and flat ones at twice
# that too.
PRICE = 2.0
