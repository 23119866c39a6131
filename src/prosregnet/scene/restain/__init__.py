"""The RestainRegistration module's presenter and views."""
