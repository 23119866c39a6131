"""Making a case of what lies in a patient's folder."""
