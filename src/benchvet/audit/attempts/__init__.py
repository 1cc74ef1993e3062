"""Cheats, leaks and other machines that rules try."""
