"""Replaces the values of chosen fields by pseudonyms."""
