# Measure what skills add, under the three rules of the published SkillsBench runs.
skills: both
timeouts: exclude
resource-limits: ignore
compose: main-only
