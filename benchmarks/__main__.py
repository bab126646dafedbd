"""Run the benchmarks, or those named. Every result is a ratio measured in this run."""

import sys

from benchmarks import building, first_spurious, own_table, stepwise

wanted = sys.argv[1:] or ["stepwise", "build", "spurious", "table"]
if unknown := set(wanted) - {"stepwise", "build", "spurious", "table"}:
    sys.exit(f"Choose from stepwise, build, spurious and table, not {unknown.pop()}.")
if "stepwise" in wanted or "build" in wanted:
    bootstrap_seconds = stepwise.run()
    if "build" in wanted:
        building.run(bootstrap_seconds)
if "spurious" in wanted:
    first_spurious.run()
if "table" in wanted:
    own_table.run()
