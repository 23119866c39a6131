"""Tables that people type and spreadsheets open."""
