"""The benchmark. scripts/benchmark runs it."""
