"""One module for each harness, over one conversion of messages to steps."""
