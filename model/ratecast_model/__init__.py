"""The Hyena network, how it is trained, and its Longformer peer."""
