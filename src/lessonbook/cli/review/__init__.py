"""What `lessons review` prints, and what it asks at a terminal."""
