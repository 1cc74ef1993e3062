# Any flag of `benchvet run` can be a key. Add your own model and api-base, here or as flags.
agent: opencode
trials: 3
max-steps: 100
max-output-tokens: 32768
