//! The hourly file format.
