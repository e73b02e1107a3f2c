//! What an old version leaves behind, this one takes over whole; and the old programs work with this one's server.
//!
//! Each test starts a [`site::Site`] that runs the old version, uses it, upgrades it, and checks what it finds. To
//! cover something else that is stored, add such a function and name it in `on_every_backend!`. The script
//! `tests/build-last-release` says which commit the old version is, and builds it on first use.

/// Runs each function, which takes a `&Backend`, as one test on the embedded store and one on each layout of HBase.
macro_rules! on_every_backend {
    ($($test:ident),+ $(,)?) => {
        mod embedded {
            $(#[test] fn $test() { super::$test(&crate::site::Backend::embedded()) })+
        }
        mod hbase_lines {
            $(#[test] fn $test() { crate::site::Backend::hbase("lines").iter().for_each(super::$test) })+
        }
        mod hbase_blocks {
            $(#[test] fn $test() { crate::site::Backend::hbase("blocks").iter().for_each(super::$test) })+
        }
    };
}

mod answers;
mod archives;
mod catalog;
mod marks;
mod mixed_servers;
mod old_clients;
mod samples;
mod site;
mod source;
mod stored;
