"""One module for each file format. Every reader yields `Table` chunks of bounded size."""
