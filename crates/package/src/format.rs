//! The kinds of package.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A kind of package.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// A prefix in a tar file, compressed with zstd.
    #[serde(rename = "tar.zst")]
    TarZst,
    /// The same with gzip.
    #[serde(rename = "tar.gz")]
    TarGz,
    /// Debian's.
    Deb,
    /// Fedora's.
    Rpm,
    /// conda's `.conda`.
    Conda,
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::TarZst => "tar.zst",
            Self::TarGz => "tar.gz",
            Self::Deb => "deb",
            Self::Rpm => "rpm",
            Self::Conda => "conda",
        })
    }
}
