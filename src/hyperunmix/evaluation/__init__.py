"""Scenes whose answer is known, and the scorer. No method imports anything from here."""
