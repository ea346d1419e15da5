"""An example plug-in for Replay Console: one reader, one serializer and one output."""
