#!/bin/sh
# Usage: list_skips.sh BUILD
# Prints why tests were skipped in CTest's last run, which itself shows only the output of those that fail.
grep --text --only-matching 'skipped: .*' "$1/Testing/Temporary/LastTest.log" | sort --unique
