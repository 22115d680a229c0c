//! Writes the three files of a report.

use std::path::Path;

use rocsmith_diagnostic::Result;
use rocsmith_engine::{Documents, contains};

use crate::model::Report;
use crate::{markdown, page};

const NAMES: [&str; 3] = ["index.html", "compatibility.json", "compatibility.md"];

impl Report {
    /// Fails if writing in `folder` would replace anything but an earlier report.
    pub fn may_write_in(folder: &Path) -> Result<()> {
        documents(folder).check()
    }

    /// Writes the page, the JSON and the Markdown in `folder`, and returns their names. All are
    /// written aside first, so a full disk leaves the previous report whole.
    pub fn write_in(&self, folder: &Path) -> Result<[&'static str; 3]> {
        documents(folder).write([self.page(), self.json(), self.markdown()])?;
        Ok(NAMES)
    }
}

fn documents(folder: &Path) -> Documents<3> {
    let [page_name, json_name, markdown_name] = NAMES.map(str::to_owned);
    Documents {
        folder: folder.to_owned(),
        owner: "compatibility".into(),
        writer: "the report",
        files: [
            (page_name, |start| contains(start, page::MARK)),
            (json_name, |start| {
                contains(start, r#""rocsmith":"#) && contains(start, r#""grids":"#)
            }),
            (markdown_name, |start| start.starts_with(markdown::MARK.as_bytes())),
        ],
    }
}
