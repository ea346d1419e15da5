"""Where messages go. Each output reports how far its destination has confirmed."""
