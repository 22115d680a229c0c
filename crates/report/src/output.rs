//! Writes the three files of a report.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rocsmith_diagnostic::{Error, IoContext, Result};

use crate::model::Report;
use crate::{markdown, page};

/// The name of each file, and what is in every one that rocsmith wrote.
const FILES: [(&str, &str); 3] = [
    ("index.html", page::MARK),
    ("compatibility.json", r#""sentences":"#),
    ("compatibility.md", markdown::MARK),
];

impl Report {
    /// Fails if writing in `folder` would replace anything but an earlier report.
    pub fn may_write_in(folder: &Path) -> Result<()> {
        if folder.exists() && !folder.is_dir() {
            return Err(Error::bad_input(format!("{} is not a folder", folder.display()))
                .hint("`--out` names the folder that gets the report's three files"));
        }
        for (name, mark) in FILES {
            let path = folder.join(name);
            let is_ours = || fs::read_to_string(&path).is_ok_and(|text| text.contains(mark));
            if path.exists() && !(path.is_file() && is_ours()) {
                return Err(Error::bad_input(format!(
                    "the report would replace {}",
                    path.display()
                ))
                .reason("rocsmith did not write that")
                .hint("move it away, or pass another `--out`"));
            }
        }
        Ok(())
    }

    /// Writes the page, the JSON and the Markdown in `folder`, and returns their names. All are
    /// written aside first, so a full disk leaves the previous report whole.
    // Not through the store, whose files have a fixed date: a web server would call them unchanged.
    pub fn write_in(&self, folder: &Path) -> Result<[&'static str; 3]> {
        Self::may_write_in(folder)?;
        fs::create_dir_all(folder).at("create", folder)?;
        let mut staged = Vec::new();
        for ((name, _), text) in FILES.iter().zip([self.page(), self.json(), self.markdown()]) {
            let (path, mode) = (folder.join(name), Permissions::from_mode(0o666));
            let file = tempfile::Builder::new().permissions(mode).tempfile_in(folder);
            let file =
                file.and_then(|file| file.as_file().write_all(text.as_bytes()).map(|()| file));
            staged.push((file.at("write", &path)?, path));
        }
        for (file, path) in staged {
            file.persist(&path).map_err(|failure| failure.error).at("replace", &path)?;
        }
        Ok(FILES.map(|(name, _)| name))
    }
}
