"""The stages from which commands are composed."""
