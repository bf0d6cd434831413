"""The teacher: a black-box model that is fitted on the training rows and provides soft labels."""
