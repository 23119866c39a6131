"""The widgets of the MRTRUSRegistration module."""
