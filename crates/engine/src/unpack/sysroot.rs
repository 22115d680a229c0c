//! Unpacks layers, and composes them into sysroots.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use rocsmith_diagnostic::{IoContext, Result};

use super::tree::Format;
use crate::archive::{Member, dangling_link};
use crate::engine::Engine;
use crate::pinned::Pinned;
use crate::progress::Stage;
use crate::sandbox::{HOME, HOSTNAME, USER_ID};
use crate::store::Digest;
use crate::sysroot::layout::{Layout, MERGED, Node};
use crate::sysroot::{CONTENTS, Layer, STAMP, Sysroot, contents_checksum, layout, metadata_stamp};
use crate::{files, parallel};

/// Each decompressor holds its window in memory, and more than this would only wait for the disk.
const MAX_UNPACKERS: usize = 8;

impl Engine {
    /// Downloads and unpacks what the cache lacks of a sysroot, and returns its folder.
    ///
    /// Running something in a sysroot does this too. The folder must not be written to, and the
    /// absolute links in it make sense only inside the sandbox.
    pub fn sysroot_folder(&self, sysroot: &Sysroot) -> Result<PathBuf> {
        self.cached_folder("sysroots", &sysroot.packaged_identity(), |scratch, root| {
            let mut layout = Layout::new();
            for layer in sysroot.layers.iter() {
                layout::add_folder(&mut layout, &self.layer_folder(layer)?)?;
            }
            add_essentials(&mut layout, scratch)?;
            let links = sysroot.links.iter();
            layout.extend(links.map(|(path, target)| (path.clone(), Node::Symlink(target.into()))));
            layout::place(&layout, root)
                .map_err(|error| error.context("cannot compose the sysroot"))
        })
    }

    fn layer_folder(&self, layer: &Layer) -> Result<PathBuf> {
        self.cached_folder("layers", &layer.identity, |scratch, root| {
            self.fetch(&layer.packages)?;
            let size = |package: &Pinned| package.digest.size();
            let total = layer.packages.iter().map(size).sum();
            let stage = self.progress().byte_stage(format!("unpack {}", layer.name), total);
            let threads = self.config.jobs.get().min(MAX_UNPACKERS);
            let packages = parallel::map(&layer.packages, threads, size, |package| {
                self.stage_package(package, &scratch.join(package.digest.hex()), &stage)
            })?;
            // Merged in the layer's order, so the result does not depend on which finished first.
            layout::place(&packages.into_iter().flatten().collect(), root)
                .map_err(|error| error.context(format!("cannot unpack {}", layer.name)))
        })
    }

    /// Writes a package's files into `folder` under numbers, so that no name in it is trusted yet.
    fn stage_package(&self, package: &Pinned, folder: &Path, stage: &Stage) -> Result<Layout> {
        stage.note(package.name());
        fs::create_dir(folder).at("create", folder)?;
        let mut layout = Layout::new();
        let mut count = 0_u32;
        self.read_archive(package, Format::Deb, stage, &mut |path, member| {
            let path = layout::merge_usr(path);
            if layout::is_skipped(&path) {
                return Ok(());
            }
            let node = match member {
                Member::Folder => Node::Folder,
                Member::Symlink(target) => Node::Symlink(target.into()),
                Member::HardLink(target) => (layout.get(&layout::merge_usr(&target)).cloned())
                    .ok_or_else(|| dangling_link(&path, &target))?,
                Member::File { executable, contents } => {
                    count += 1;
                    let staged = folder.join(count.to_string());
                    let mut file = File::create_new(&staged).at("create", &staged)?;
                    contents.copy(|bytes| file.write_all(bytes).at("write", &staged))?;
                    files::set_mode_and_time(&staged, files::file_mode(executable) & !0o222)?;
                    Node::File(staged)
                }
            };
            layout.insert(path, node);
            Ok(())
        })?;
        Ok(layout)
    }
}

/// Adds what `base-files`, `base-passwd` and their scripts would have made.
fn add_essentials(layout: &mut Layout, scratch: &Path) -> Result<()> {
    for name in MERGED {
        layout.insert(name.into(), Node::Symlink(format!("usr/{name}").into()));
    }
    layout.entry("usr/bin/sh".into()).or_insert(Node::Symlink("dash".into()));
    for mount_point in ["build", "dev", "proc", "tmp"] {
        layout.insert(mount_point.into(), Node::Folder);
    }
    for (name, contents) in [
        ("passwd", format!("root:x:0:0::/:/bin/sh\nbuild:x:{USER_ID}:{USER_ID}::{HOME}:/bin/sh\n")),
        ("group", format!("root:x:0:\nbuild:x:{USER_ID}:\n")),
        ("hosts", format!("127.0.0.1 localhost {HOSTNAME}\n")),
    ] {
        let staged = scratch.join(name);
        fs::write(&staged, contents).at("write", &staged)?;
        files::set_mode_and_time(&staged, 0o444)?;
        layout.insert(format!("etc/{name}"), Node::File(staged));
    }
    Ok(())
}

impl Engine {
    /// The folder cached under `key` in `area`. If it is absent or was changed, `make` is given a
    /// scratch folder and the path at which to create it.
    fn cached_folder(
        &self,
        area: &str,
        key: &Digest,
        make: impl FnOnce(&Path, &Path) -> Result<()>,
    ) -> Result<PathBuf> {
        self.store.pin(key);
        let entry = self.store.area(area).join(key.hex());
        let root = entry.join("root");
        let stamp_file = entry.join(STAMP);
        fs::create_dir_all(&entry).at("create", &entry)?;
        // A second process waits here for the first, rather than unpack gigabytes beside it.
        let waiting = self.progress().stage("wait for another run to finish unpacking", 0);
        let _making = files::lock_folder(&entry)?;
        drop(waiting);
        if let Ok(expected) = fs::read_to_string(&stamp_file)
            && metadata_stamp(&root) == Ok(expected)
        {
            return Ok(root);
        }
        let _ = fs::remove_file(&stamp_file);
        files::remove_folder(&root);
        let scratch = self.store.scratch_folder()?;
        let staged = scratch.path().join("root");
        make(scratch.path(), &staged)?;
        let expected = metadata_stamp(&staged)?;
        self.store.write_file(&entry.join(CONTENTS), contents_checksum(&staged)?.as_bytes())?;
        fs::rename(&staged, &root).at("create", &root)?;
        self.store.write_file(&stamp_file, expected.as_bytes())?;
        Ok(root)
    }
}
