//! One suite for both stores, then what is special to each.
//!
//! The tests on HBase run when `LOGWEIR_TEST_HBASE` names the folder of a running `deploy/hbase/local`.

mod catalog;
mod embedded;
mod events;
mod fixture;
mod gateways;
mod hbase_admin;
mod hbase_faults;
mod local;
mod proxy;

/// Makes a test on each store out of each of these functions.
macro_rules! on_both_stores {
    ($($name:ident),* $(,)?) => {
        mod on_embedded {
            $(#[test]
            fn $name() {
                let folder = tempfile::tempdir().unwrap();
                super::$name(&logweir_store::embedded::open(folder.path()).unwrap(), &[Default::default()]);
            })*
        }

        mod on_hbase {
            use logweir_model::Layout;

            $(#[test]
            fn $name() {
                let Some(local) = crate::local::Local::find() else { return };
                super::$name(&local.store(), &[Layout::Lines, Layout::Blocks]);
            })*
        }
    };
}
pub(crate) use on_both_stores;
