//! The commands that talk to a logweir server.
