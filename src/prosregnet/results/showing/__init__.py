"""How every front words a result's state and measures."""
