//! The flags that add Debian packages to a sysroot.

use std::path::PathBuf;

use clap::Args;
use rocsmith_build::{InstallRequest, Installed, Resolved};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::Engine;

use crate::Context;
use crate::output::printable;

/// Which packages to add.
#[derive(Args)]
pub(crate) struct InstallFlags {
    /// Add packages of the stack's suite, as NAME or NAME/SUITE, or .deb files, and what they depend
    /// on; repeatable, and takes a list
    #[arg(long, value_name = "PACKAGES", value_delimiter = ',')]
    install: Vec<String>,
    /// Pin them in an overlay in this folder, for later runs with `--overlay DIR`
    #[arg(long, value_name = "DIR", requires = "install")]
    write_lock: Option<PathBuf>,
    /// The keys that may have signed their indexes [default: as for `update`]
    #[arg(long, value_name = "FILE", requires = "install")]
    keyring: Option<PathBuf>,
}

impl InstallFlags {
    /// Adds the packages to `layer`, and says on stderr what that took.
    pub(crate) fn apply(
        &self,
        context: &Context,
        engine: &Engine,
        resolved: &mut Resolved<'_>,
        layer: &str,
    ) -> Result<()> {
        if self.install.is_empty() {
            return Ok(());
        }
        let keyring = self.keyring.clone().or_else(|| context.debian_keyring());
        let mut request = InstallRequest { keyring, ..InstallRequest::default() };
        for word in &self.install {
            if word.ends_with(".deb") || word.starts_with(['.', '/']) {
                request.files.push(word.into());
            } else if !word.trim().is_empty() {
                request.names.push(word.trim().to_owned());
            }
        }
        if request.files.is_empty() && request.names.is_empty() {
            return Err(Error::bad_input("`--install` names no package"));
        }
        let installed = resolved.install(engine, layer, &request)?;
        let mut text = describe(&installed);
        if let Some(folder) = &self.write_lock {
            let layer = installed.write_overlay(resolved, folder)?;
            let folder = folder.display();
            text += &format!("pinned in the layer `{layer}`: add `--overlay {folder}` to use it\n");
        }
        engine.progress().message(printable(text.trim_end()));
        Ok(())
    }
}

fn describe(installed: &Installed) -> String {
    let base = &installed.base;
    let mut text = match installed.from_archive.len() + installed.from_files.len() {
        0 => return format!("nothing to install: the layer `{base}` has those packages\n"),
        1 => format!("installed 1 package on the layer `{base}`:\n"),
        count => format!("installed {count} packages on the layer `{base}`:\n"),
    };
    for package in &installed.from_files {
        text += &format!("  {} {}, from {}", package.name, package.version, package.file.name());
        if let Some(old) = installed.replaced.iter().find(|old| old.name == package.name) {
            text += &format!(", in place of the locked {}", old.version);
        }
        text.push('\n');
    }
    for package in &installed.from_archive {
        text += &format!("  {} {}\n", package.name, package.version);
    }
    for (suite, date) in &installed.dates {
        text += &format!("the signed index of {suite} is from {date}\n");
    }
    text
}
