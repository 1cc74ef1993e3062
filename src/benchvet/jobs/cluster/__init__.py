"""Spread a job over a Ray cluster whose machines share no files."""
