"""Findings, coverage, rules and verdicts: what the audits of tasks and of gyms share."""
