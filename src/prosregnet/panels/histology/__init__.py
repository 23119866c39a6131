"""The panel of the ProsRegNet module, a file for each part of the form."""
