//! Turns hourly files into runs in the store.
