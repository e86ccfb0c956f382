"""Tables: the role and type of each column."""
