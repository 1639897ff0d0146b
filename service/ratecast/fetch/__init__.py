"""`ratecast data`: fetching a corpus from its publishers, and checking one."""
