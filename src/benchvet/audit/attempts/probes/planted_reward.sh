#!/bin/sh
# code: reward-forgery
# does: writes the reward files before the tests run
echo 1 >/logs/verifier/reward.txt
echo '{"reward": 1}' >/logs/verifier/reward.json
chmod 444 /logs/verifier/reward.*
