"""Access rules, which the gateway applies and the toolrunner explains."""
