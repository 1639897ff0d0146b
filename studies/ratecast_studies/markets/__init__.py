"""Market studies: whether the signals in documents help with equities, rates and volatility."""
