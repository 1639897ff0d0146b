"""`ratecast predict`: one statement, or a backtest of many."""
