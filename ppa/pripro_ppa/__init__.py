"""The privacy protection agency (PPA): it enrols devices and holds the keys."""
