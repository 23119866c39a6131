"""What a case names, read, checked and prepared for the methods."""
