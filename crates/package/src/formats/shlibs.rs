//! Which Debian packages a package needs for the libraries that it links with.

use std::collections::{BTreeMap, BTreeSet};

use rocsmith_build::package_control;
use rocsmith_diagnostic::Result;

use super::PackageFile;

impl PackageFile<'_> {
    /// As `dpkg-shlibdeps` would say from the `shlibs` files of the packages that it was built in.
    pub(super) fn shlibs_depends(&self) -> Result<BTreeSet<String>> {
        if self.linked.is_empty() {
            return Ok(BTreeSet::new());
        }
        let mut known = BTreeMap::new();
        let tools = self.package.products.iter().flat_map(|product| &product.tools);
        for tool in tools.filter(|tool| tool.name.contains("lib") && !tool.name.ends_with("-dev")) {
            let control = package_control(self.engine, tool)?;
            let text = |name| -> Result<String> {
                let digest = control.get(name).and_then(|entry| entry.digest());
                let bytes = digest.map(|digest| self.store.read(digest)).transpose()?;
                Ok(String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned())
            };
            // `libc6-i386` and `lib32stdc++6` list the same sonames as the host's own packages, which
            // alone have this field.
            let is_the_hosts = text("control")?.lines().any(|line| line == "Multi-Arch: same");
            for line in text("shlibs")?.lines() {
                let [library, version, depends @ ..] = &Vec::from_iter(line.split_whitespace())[..]
                else {
                    continue;
                };
                let soname = ((*library).to_owned(), (*version).to_owned());
                if is_the_hosts || !known.contains_key(&soname) {
                    known.insert(soname, depends.join(" "));
                }
            }
        }
        let depends = self.linked.keys().map(|soname| {
            let (library, version) = split(soname);
            known
                .get(&(library.into(), version.into()))
                .cloned()
                .unwrap_or_else(|| usual_name(library, version))
        });
        Ok(Vec::from_iter(depends)
            .iter()
            .flat_map(|list| list.split(", "))
            .map(str::to_owned)
            .collect())
    }
}

/// `libz.so.1` and `libLLVM-16.so` are each a library and a version.
fn split(soname: &str) -> (&str, &str) {
    let older = || soname.strip_suffix(".so")?.rsplit_once('-');
    soname.split_once(".so.").or_else(older).unwrap_or((soname.trim_end_matches(".so"), ""))
}

/// What Debian's policy would call its package, for a library that no lock has.
fn usual_name(library: &str, version: &str) -> String {
    if ["libc", "libm", "libdl", "libpthread", "librt"].contains(&library)
        || library.starts_with("ld-")
    {
        return "libc6".into();
    }
    let dash =
        if library.ends_with(|character: char| character.is_ascii_digit()) && !version.is_empty() {
            "-"
        } else {
            ""
        };
    format!("{library}{dash}{version}").to_ascii_lowercase().replace('_', "-")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_library_that_no_lock_has_is_named_by_policy() {
        for (soname, package) in [
            ("libamdhip64.so.6", "libamdhip64-6"),
            ("libstdc++.so.6", "libstdc++6"),
            ("libgcc_s.so.1", "libgcc-s1"),
            ("libLLVM-16.so", "libllvm16"),
            ("libm.so.6", "libc6"),
        ] {
            let (library, version) = split(soname);
            assert_eq!(usual_name(library, version), package);
        }
    }
}
