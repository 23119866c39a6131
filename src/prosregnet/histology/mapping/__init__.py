"""From placed sections to measured, checked transforms and warped pictures."""
