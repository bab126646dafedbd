"""What ``qmib`` says to its reader: errors, the advice that mends them, and phrases."""
