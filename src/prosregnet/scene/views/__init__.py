"""The views of all modules: what each shows, where it looks, and who holds it. Start at `module_views.py`."""
