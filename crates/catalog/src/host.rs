//! The architecture of the machine that runs the build.

use std::fmt;

use rocsmith_diagnostic::{Error, Result};

use crate::suggest;

/// A host architecture, under Debian's name for it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Host {
    debian: &'static str,
    rust: &'static str,
    multiarch: &'static str,
}

/// The architectures for which Debian builds ROCm packages. All are little-endian.
const HOSTS: [Host; 4] = [
    Host { debian: "amd64", rust: "x86_64", multiarch: "x86_64-linux-gnu" },
    Host { debian: "arm64", rust: "aarch64", multiarch: "aarch64-linux-gnu" },
    Host { debian: "ppc64el", rust: "powerpc64", multiarch: "powerpc64le-linux-gnu" },
    Host { debian: "riscv64", rust: "riscv64", multiarch: "riscv64-linux-gnu" },
];

impl Host {
    /// The architecture that this program was compiled for.
    pub fn current() -> Result<Self> {
        let arch = std::env::consts::ARCH;
        let is_little_endian = cfg!(target_endian = "little");
        HOSTS.into_iter().find(|host| is_little_endian && host.rust == arch).ok_or_else(|| {
            Error::failed(format!("there is no toolchain for this host's architecture, {arch}"))
                .hint(format!("build on {}", suggest::either(&HOSTS.map(Self::name))))
        })
    }

    /// Takes Debian's name (`amd64`) or Rust's (`x86_64`).
    pub fn parse(name: &str) -> Result<Self> {
        HOSTS.into_iter().find(|host| name == host.debian || name == host.rust).ok_or_else(|| {
            Error::bad_input(suggest::unknown("host architecture", name, HOSTS.map(Self::name)))
        })
    }

    /// Debian's name, such as `amd64`.
    pub fn name(self) -> &'static str {
        self.debian
    }

    /// The folder under `usr/lib`, such as `x86_64-linux-gnu`.
    pub fn multiarch(self) -> &'static str {
        self.multiarch
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.debian)
    }
}
