"""Findings and studies against planted lesions, an independent implementation and a real case."""
