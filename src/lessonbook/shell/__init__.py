"""Shell command lines: reading them, matching triggers against them, and running one."""
