"""The statistics: arrays in, frozen results out. No table, cache or sentence belongs here."""
