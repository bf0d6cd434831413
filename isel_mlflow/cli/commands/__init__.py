"""One module per command. Its handler, `run_<command>`, returns the lines to print."""
