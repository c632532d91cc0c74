"""Users' tables and arrays -> domains."""
