"""The one multiplicative loop, and when it stops."""
