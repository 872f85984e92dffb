"""How the device's answers are shown, as text and as JSON."""
