"""Puts the records of many files in playing order, and finds a place among them."""
