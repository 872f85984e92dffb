"""Everything that PriPro learns is a task; `contract` says what one must provide."""
