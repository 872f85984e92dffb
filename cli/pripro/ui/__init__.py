"""The app that a device serves to its owner: pages rendered on the server, over the same functions as the commands."""
