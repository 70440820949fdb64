; Attributes of every shape, and calling conventions.
source_filename = "<stdin>"
