"""The proven optimum for two clusters, by integer programs."""
