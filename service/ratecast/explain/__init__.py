"""Why the network answers as it does, and what changed since the last statement."""
