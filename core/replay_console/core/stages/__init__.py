"""The steps that turn records into messages. `pipeline` lists them in order."""
