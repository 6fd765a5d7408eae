"""The one way that services talk: typed, versioned messages over NATS."""

from deputy.bus.bus import Bus, Conflict

__all__ = ["Bus", "Conflict"]
