"""The publishers' formats, and the corpus folder that they fill. Nothing here uses the network."""
