"""What the commands share: flags, flagfiles, messages and exit codes."""
