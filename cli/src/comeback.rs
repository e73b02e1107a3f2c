//! A master that the others have fenced comes back under a new id. Its old hourly files are set aside, until it has
//! stored what only they hold.

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use logweir_catalog::Catalog;
use logweir_catalog::failover::lease;
use logweir_cluster::Node;
use logweir_model::MasterId;

use crate::data::DataFolder;

fn set_aside(data: &DataFolder, master: MasterId) -> PathBuf {
    data.path.join(format!("{}-{master}", Node::SPOOL_FOLDER))
}

/// Takes the id from a data folder whose master has been fenced. While the store is down, it goes on as it was.
pub fn prepare(data: &mut DataFolder, catalog: &Catalog) -> Result<()> {
    let is_fenced = |&master: &MasterId| {
        catalog.view().retired_master(master).is_some()
            || (catalog.trouble().is_none() && lease::is_fenced(catalog.raw(), master).unwrap_or(false))
    };
    let Some(fenced) = data.identity.master.filter(is_fenced) else { return Ok(()) };
    let (spool, aside) = (data.path.join(Node::SPOOL_FOLDER), set_aside(data, fenced));
    if spool.exists() {
        fs::rename(&spool, &aside).with_context(|| format!("cannot move {} aside", spool.display()))?;
    }
    data.identity.former_master.get_or_insert(fenced);
    data.identity.master = None;
    Ok(())
}

/// Call it before the node serves anybody.
pub fn finish(data: &mut DataFolder, node: &Node) -> Result<()> {
    let Some(former) = data.identity.former_master else { return Ok(()) };
    let aside = set_aside(data, former);
    let is_whole = node.salvage(former, &aside).context(
        "this master was fenced, and cannot store what it still holds; start it again once HBase answers",
    )?;
    if !is_whole {
        tracing::error!(
            "some of {} is damaged, and was not stored; delete it when you have looked",
            aside.display()
        );
    } else if aside.exists() {
        fs::remove_dir_all(&aside).with_context(|| format!("cannot delete {}", aside.display()))?;
    }
    data.identity.former_master = None;
    data.save()
}

/// Replaces this process with a new one of the same command. It returns only if that fails.
pub fn start_again() -> anyhow::Error {
    let mut arguments = std::env::args_os();
    // An upgrade may have replaced the file.
    let program =
        std::env::current_exe().ok().filter(|path| path.exists()).unwrap_or("/proc/self/exe".into());
    let error = Command::new(program).arg0(arguments.next().unwrap_or_default()).args(arguments).exec();
    anyhow::Error::new(error).context("this master was fenced, and cannot restart by itself; start it again")
}
