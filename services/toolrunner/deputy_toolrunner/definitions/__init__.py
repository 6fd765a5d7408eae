"""The definitions folder of each environment."""
