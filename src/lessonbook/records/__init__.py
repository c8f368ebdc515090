"""The one parser and writer of records, their lint and the secret gate."""
