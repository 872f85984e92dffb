"""What the three roles share: people, studies, messages, cryptography, accounting and tasks."""
