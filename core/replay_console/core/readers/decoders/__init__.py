"""--parse and --codec: the fields of log lines and of binary payloads."""
