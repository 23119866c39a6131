"""The presenters of the ProsRegNet module, and its nodes."""
