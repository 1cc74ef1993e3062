size_cm: [90, 50, 30]
actual_kg: 19
