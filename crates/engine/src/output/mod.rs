//! The one way in which rocsmith writes to a user's folder.
//!
//! A folder can hold the user's files beside rocsmith's, under any name. So [`OutputFolder::write`]
//! keeps a [`Record`] of each file that it wrote, with its digest, and replaces or deletes a file
//! only while it still has that digest.

mod commit;
mod content;
mod documents;
mod file;
mod folder;
mod plan;
mod record;

pub use self::content::Content;
pub use self::documents::{Documents, Recogniser, contains};
pub use self::file::{OutputFile, edit_file, folder_and_name};
pub use self::folder::{FolderKind, Output, OutputFolder};
pub use self::record::{Labels, Record};
