"""The pytest plug-in. docs/testing.md describes it."""
