//! The real binaries, driven as a user would. Each test has its own server, agents and folders.

/// Runs each function, which takes a `&Store`, as one test on each store.
macro_rules! on_both_stores {
    ($($(#[$attribute:meta])* $test:ident),+ $(,)?) => {
        mod embedded {
            $(#[test] $(#[$attribute])* fn $test() { super::$test(&logweir_tests::Store::Embedded) })+
        }
        mod hbase {
            $(#[test] $(#[$attribute])* fn $test() { logweir_tests::Store::hbase().iter().for_each(super::$test) })+
        }
    };
}

mod access;
mod alerts;
mod archives;
mod asking;
mod bad_input;
mod catalog;
mod channels;
mod cluster;
mod crashes;
mod damage;
mod deleting;
mod discovery;
mod disks;
mod enrolment;
mod events;
mod failover;
mod formats;
mod gaps;
mod generations;
mod greed;
mod hbase_links;
mod histories;
mod identity;
mod incidents;
mod journal;
mod kubernetes;
mod lines;
mod links;
mod mail;
mod masks;
mod merging;
mod metrics;
mod nginx;
mod openapi;
mod operations;
mod people;
mod pipeline;
mod pressure;
mod protocol;
mod pushing;
mod reading;
mod retention;
mod rig;
mod rotation;
mod running;
mod setup;
mod silence;
mod syslog;
mod time;
mod views;
