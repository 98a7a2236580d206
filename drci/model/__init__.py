"""The vocabulary that every other part shares: frozen values, and no I/O. All times are aware, in UTC."""
