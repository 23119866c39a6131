"""Cancer foci, and how they match the MRI's lesions."""
