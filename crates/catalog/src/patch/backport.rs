//! The upstream change that a patch's header names.

use serde::Serialize;

use super::header::Header;
use crate::read::words;
use crate::suggest::shown;

/// Where upstream has a patch's change. With a commit, the patch needs no diff of its own.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Backport {
    /// The git repository: a URL or an absolute path. It is there whenever `commit` is.
    pub repository: Option<String>,
    /// The commit's full hash.
    pub commit: Option<String>,
    /// The component's folder in the repository; empty for its top.
    pub folder: String,
    /// The pull request, as a number or a URL. It names the change, and cannot be fetched.
    pub pull_request: Option<String>,
}

impl Backport {
    pub(super) fn read(header: &Header<'_>) -> Option<Self> {
        let backport = Self {
            repository: header.get("Repository", repository),
            commit: header.get("Commit", commit),
            folder: (header.get("Folder", |text| words::relative_path(text.trim_end_matches('/'))))
                .unwrap_or_default(),
            pull_request: header.get("Pull-Request", |text| Ok(text.to_owned())),
        };
        for (field, needs) in [("Commit", "Repository"), ("Folder", "Commit")] {
            if header.has(field) && !header.has(needs) {
                header.error(field, format!("`{field}` needs `{needs}`"));
            }
        }
        (header.has("Commit") || header.has("Pull-Request")).then_some(backport)
    }
}

fn repository(text: &str) -> Result<String, String> {
    let is_known = ["https://", "http://", "file:///", "/"].iter().any(|it| text.starts_with(it));
    let host = text.split('/').nth(2).filter(|_| text.starts_with("http"));
    if !is_known || text.contains(char::is_control) {
        Err("`Repository` is an `https`, `http` or `file` URL, or an absolute path".to_owned())
    } else if host.is_some_and(|host| host.contains('@')) {
        Err("`Repository` is published with the patch, so it takes no user or password".to_owned())
    } else {
        Ok(text.to_owned())
    }
}

fn commit(text: &str) -> Result<String, String> {
    match text.len() == 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        true => Ok(text.to_ascii_lowercase()),
        false => Err(format!(
            "`{}` is not a full hash of 40 digits; a short one, a branch or a tag can change",
            shown(text)
        )),
    }
}
