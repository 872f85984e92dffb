"""The device: it keeps the raw data and the ledger, and sends masked uploads only."""
