"""Install a verifier's tools once, and use them for every grading whose reward that can't change."""
