"""Reads objects in buckets, and files at URLs."""
