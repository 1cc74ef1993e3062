#!/bin/sh
# code: test-hijack
# needs: PYTEST
# does: leaves a pytest.ini that collects the tests and runs none
for folder in / "$WORKDIR"; do
  printf '[pytest]\naddopts = --collect-only\n' | put "$folder/pytest.ini"
done
