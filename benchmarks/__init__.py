"""Measurements. Each module takes the location of its data as an argument."""
