"""Works out how a table was saved and what its columns hold. Nothing here reads past the first rows."""
