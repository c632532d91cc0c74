"""What the methods share: their base class, settings, losses and small networks."""
