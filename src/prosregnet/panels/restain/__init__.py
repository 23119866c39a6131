"""The RestainRegistration module's widgets."""
