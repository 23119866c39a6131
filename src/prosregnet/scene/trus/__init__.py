"""The MRTRUSRegistration module, apart from its widgets."""
