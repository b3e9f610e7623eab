"""The frozen records that calls return, with all their numbers and formulas computed."""
