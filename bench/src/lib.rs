//! Measures logweir.

pub mod generate;
