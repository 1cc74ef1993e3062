import yaml

with open("/root/quote.yaml") as stream:
    quote = yaml.safe_load(stream)
assert quote == {"billable_kg": 27, "price_cents": 9180}, quote
