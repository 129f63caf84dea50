"""What every stage needs from the process: compilation, threads, limits and warnings."""
