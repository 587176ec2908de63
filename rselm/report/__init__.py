"""Result records as text, JSON, CSV and HTML."""
