"""Planning runs, sharing them among workers, and keeping them on disk."""
