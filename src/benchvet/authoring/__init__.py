"""Scaffold, screen, freeze and study a new task."""
