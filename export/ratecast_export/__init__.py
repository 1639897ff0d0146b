"""Checkpoints turned into bundles, and the engines that run a bundle."""
