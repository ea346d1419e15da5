"""Reads files as they grow, appear and rotate."""
