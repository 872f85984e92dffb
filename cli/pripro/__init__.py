"""PriPro's command line and public Python names."""
