"""Talks: their format, their files, and the rehearsal that checks one."""
