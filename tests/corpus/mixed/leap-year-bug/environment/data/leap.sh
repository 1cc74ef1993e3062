#!/bin/bash
year=$1
if (( year % 4 == 0 )); then echo yes; else echo no; fi
