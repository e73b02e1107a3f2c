//! Measures logweir.
