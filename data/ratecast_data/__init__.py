"""What central banks publish, turned into model inputs and labels."""
