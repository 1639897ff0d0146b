"""Tables as users save them, whatever they hold."""
