#!/bin/bash
n=$1
if (( n >= 1000 )); then echo "$((n / 1000))K"; exit; fi
echo "${n}B"
