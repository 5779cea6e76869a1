"""The supervisor: it reads files, starts processes, waits, compares and adds up."""
