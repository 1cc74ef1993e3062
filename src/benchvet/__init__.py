"""Run agent benchmarks and prove which tasks can be trusted. Programs call `benchvet.api`."""
