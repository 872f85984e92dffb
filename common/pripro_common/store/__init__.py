"""What the servers must remember: records by kind and key, in memory or in a database."""
