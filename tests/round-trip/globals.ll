; The module's header, comdats, and all that variables, aliases, ifuncs and functions can have.
source_filename = "<stdin>"
