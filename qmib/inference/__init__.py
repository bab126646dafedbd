"""What may be claimed after a selection, and how early noise gets into one."""
