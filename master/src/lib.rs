//! Agent sessions, de-duplication and hourly files.
