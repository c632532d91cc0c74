"""What the encoders share: their base class, settings and layers."""
