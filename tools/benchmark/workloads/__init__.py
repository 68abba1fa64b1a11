"""What is timed. `table.WORKLOADS` names the functions of these modules."""
