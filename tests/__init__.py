"""The tests. The benchmarks borrow their oracles."""
