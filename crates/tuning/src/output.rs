//! Writes a tool's results, so that a failure leaves every file as it was.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rocsmith_diagnostic::{Error, IoContext, Result};
use rocsmith_engine::Store;
use rocsmith_formats::tensile::{Document, Logic};
use rocsmith_gemm::{LogicFile, is_yaml};
use tempfile::{Builder, NamedTempFile};

/// Whether `--out` names a logic file, and not a folder for some.
pub(crate) fn is_one_file(out: &Path) -> bool {
    let name = out.to_string_lossy();
    out.is_file() || !out.is_dir() && is_yaml(&name)
}

/// Files that are written, and not yet in their places.
#[derive(Default)]
pub(crate) struct Output(Vec<(NamedTempFile, PathBuf)>);

impl Output {
    /// Adds `document` as `path`, with the sources that `inputs` have for its custom kernels. Gives
    /// what a build will read from it.
    pub(crate) fn add(
        &mut self,
        store: &Store,
        path: &Path,
        document: &Document<'_>,
        inputs: &[&LogicFile],
    ) -> Result<Logic> {
        let text = document.to_yaml();
        let logic = Logic::parse(&path.to_string_lossy(), text.as_bytes())?;
        self.stage(path, text.as_bytes())?;
        let sources = logic.custom_kernels.values().flat_map(|kernel| {
            inputs.iter().filter_map(|input| input.custom_sources.get(&kernel.name))
        });
        for source in sources {
            for (name, _) in source.files.iter() {
                self.carry(&path.with_file_name(name), &source.files.read(store, name)?)?;
            }
        }
        Ok(logic)
    }

    /// Adds a file that may be there already, but only with the same content.
    fn carry(&mut self, path: &Path, bytes: &[u8]) -> Result<()> {
        let staged = self.0.iter().find(|(_, place)| place == path);
        match fs::read(staged.map_or(path, |(file, _)| file.path())) {
            Err(_) => self.stage(path, bytes),
            Ok(there) if there == bytes => Ok(()),
            Ok(_) => Err(Error::failed(format!("two different files would be {}", path.display()))
                .reason("a custom kernel's source goes beside the logic file that names it")
                .hint("rename one of them, or pass another `--out`")),
        }
    }

    fn stage(&mut self, path: &Path, bytes: &[u8]) -> Result<()> {
        // A link keeps pointing at the file.
        let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let old = fs::metadata(&path).ok();
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            return Err(Error::bad_input(format!("{} is no regular file", path.display())));
        }
        let folder = path.parent().filter(|it| *it != Path::new("")).unwrap_or(".".as_ref());
        fs::create_dir_all(folder).at("create", folder)?;
        let usual = fs::Permissions::from_mode(0o666);
        let mut file = Builder::new().permissions(usual).tempfile_in(folder).at("write", &path)?;
        // Set afterwards, as the umask would take bits from it.
        if let Some(old) = old {
            file.as_file().set_permissions(old.permissions()).at("write", &path)?;
        }
        file.write_all(bytes).and_then(|()| file.as_file().sync_all()).at("write", &path)?;
        self.0.push((file, path));
        Ok(())
    }

    /// Moves every file into its place.
    pub(crate) fn finish(self) -> Result<()> {
        self.0.into_iter().try_for_each(|(file, path)| {
            file.persist(&path).map(drop).map_err(|failed| Error::io("write", &path, &failed.error))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replaced_file_keeps_its_mode() {
        let (old, mut output) = (NamedTempFile::new().unwrap(), Output::default());
        fs::set_permissions(&old, fs::Permissions::from_mode(0o666)).unwrap();
        output.stage(old.path(), b"new").and_then(|()| output.finish()).unwrap();
        assert_eq!(fs::read(&old).unwrap(), b"new");
        assert_eq!(fs::metadata(&old).unwrap().permissions().mode() & 0o777, 0o666);
    }
}
