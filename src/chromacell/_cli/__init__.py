"""The ``chromacell`` command, one file per subcommand."""
