"""Everything that crosses the bus, by the service that receives it."""
