"""Files and processes on Linux. It needs only the standard library, since it also runs inside Docker's sandboxes."""
