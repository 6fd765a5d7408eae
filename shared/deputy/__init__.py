"""What every Deputy service shares: messages, the bus, sealing, settings and telemetry."""
