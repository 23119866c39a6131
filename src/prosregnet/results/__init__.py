"""Result folders: their records, reasons for review, verdicts and migrations."""
