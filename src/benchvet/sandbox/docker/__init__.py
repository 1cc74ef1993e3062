"""The sandbox on a Docker engine, which may be on another machine."""
