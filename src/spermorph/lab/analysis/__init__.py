"""From photographs to stored cells."""
