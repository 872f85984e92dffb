"""What the two servers compute under encryption. Devices may not import it."""
