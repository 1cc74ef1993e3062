"""Estimates from counts of passes."""

from math import comb


def pass_at_k(trials: int, passes: int, k: int) -> float:
    """The chance that at least one of k trials, drawn without replacement, passes."""
    return 1 - comb(trials - passes, k) / comb(trials, k)


def pass_all_k(trials: int, passes: int, k: int) -> float:
    """The chance that all k of them pass."""
    return comb(passes, k) / comb(trials, k)


def failure_rate_bound(trials: int, failures: int) -> float:
    """The one-sided 95% Clopper-Pearson upper bound."""
    from scipy.special import betaincinv

    return 1.0 if failures == trials else float(betaincinv(failures + 1, trials - failures, 0.95))
