class Failure(Exception):
    """The submission broke a rule of the policy or the instruction."""
