"""A sample's SQLite file. This package holds the only SQL, and every query names its columns.

Each function takes a connection from `database.transaction`, so that the caller decides what happens together.
"""
