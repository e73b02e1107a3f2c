//! Tails log files and sends them to a logweir master.
