"""The MRML bridge and the presenters. Only here does RAS exist; nothing here imports Qt or torch."""
