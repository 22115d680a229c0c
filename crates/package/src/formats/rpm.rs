//! Writes an `.rpm`. Its header is binary, so no text in it is ever read as a macro.

use rocsmith_diagnostic::Result;
use rocsmith_engine::Entry;
use rpm::{BuildConfig, CompressionWithLevel, Dependency, FileOptions, IndexTag, PackageBuilder};

use super::{PackageFile, is_library};
use crate::archive;
use crate::archive::unwritten;
use crate::layout::{ROCBLAS, folders_of};
use crate::prefix::SYSTEM_NAME;
use crate::split::Role;

/// The `filesystem` and `glibc` packages own these.
const SYSTEM_FOLDERS: [&str; 8] = [
    "etc",
    "etc/ld.so.conf.d",
    "usr",
    "usr/lib",
    "usr/lib/debug",
    "usr/lib64",
    "usr/share",
    LICENSES,
];
const LDCONFIG: &str = "/sbin/ldconfig";
const LICENSES: &str = "usr/share/licenses";
/// The package that gives RHEL its repository of rocBLAS.
const EPEL: &str = "epel-release";
/// Before this major release, EPEL's rocBLAS reads only tables in YAML. It would prefer our folder,
/// find no table there, and abort.
const FIRST_WITHOUT_YAML_ON_RHEL: u64 = 7;

/// What a package needs, offers and excludes, but for the system's libraries.
#[derive(Default)]
pub(super) struct Relations {
    pub requires: Vec<Dependency>,
    pub provides: Vec<Dependency>,
    pub conflicts: Vec<Dependency>,
}

impl PackageFile<'_> {
    pub(super) fn rpm_architecture(&self) -> &str {
        if self.is_portable() { "noarch" } else { self.machine() }
    }

    pub(super) fn rpm(&self) -> Result<Vec<u8>> {
        let package = self.package;
        let label = &self.record.label;
        let mut files = self.licences(&format!("{LICENSES}/{}", package.name))?;
        files.merge("", &self.files)?;
        let license = self.license();
        let summary = &package.description.summary;
        let mut builder = PackageBuilder::new(
            &package.name,
            &self.version,
            &license,
            self.rpm_architecture(),
            summary,
        );
        let (author, change) = self.rpm_changelog_entry();
        let compression = CompressionWithLevel::Zstd(archive::zstd_level(&files));
        builder
            .using_config(BuildConfig::v4().compression(compression).source_date(label.epoch))
            .release(&label.revision)
            .description(package.description.lines.join("\n"))
            .packager(&label.maintainer)
            .build_host("rocsmith")
            .add_changelog_entry(author, change, label.epoch);
        if let Some(url) = &label.homepage {
            builder.url(url);
        }
        self.add_relations(&mut builder);
        // glibc runs this itself when libraries come or go, but not when its configuration does.
        if package.role == Role::System {
            builder.post_install_script(LDCONFIG).post_uninstall_script(LDCONFIG);
        }

        for folder in
            folders_of(&files).into_iter().filter(|folder| !SYSTEM_FOLDERS.contains(folder))
        {
            builder
                .with_dir_entry(FileOptions::dir(format!("/{folder}")).permissions(0o755))
                .map_err(unwritten)?;
        }
        for (path, entry) in files.iter() {
            match entry {
                Entry::Symlink(target) => {
                    builder.with_symlink(FileOptions::symlink(format!("/{path}"), target))
                }
                Entry::File { digest, executable } => {
                    // Fedora's shared libraries are executable.
                    let options = FileOptions::new(format!("/{path}"))
                        .permissions(archive::mode(*executable || is_library(path)) as u16);
                    let options =
                        if path.starts_with(LICENSES) { options.license() } else { options };
                    builder.with_file_contents(self.store.read(digest)?, options)
                }
            }
            .map_err(unwritten)?;
        }
        builder.build().and_then(|package| dated(&package, label.epoch)).map_err(unwritten)
    }

    /// The changelog's one entry: its author with the version, and its text.
    pub(super) fn rpm_changelog_entry(&self) -> (String, String) {
        let label = &self.record.label;
        (
            format!("{} - {}-{}", label.maintainer, self.version, label.revision),
            format!(
                "- Built by rocsmith {} on the stack {}",
                self.record.rocsmith, self.stack.name
            ),
        )
    }

    /// `release` is that of all our packages.
    pub(super) fn rpm_relations(&self, release: &str) -> Relations {
        let mut relations = Relations::default();
        for (name, version) in &self.package.siblings {
            relations.requires.push(Dependency::eq(name, format!("{version}-{release}")));
        }
        // Within a minor release, a library calls its kernels alike.
        if let Some((loader, version)) = &self.package.loader {
            let [first, next] =
                [0, 1].map(|later| format!("{}.{}", version.major, version.minor + later));
            relations.requires.push(Dependency::greater_eq(*loader, first));
            relations.requires.push(Dependency::less(*loader, next));
            if *loader == ROCBLAS && version.major < FIRST_WITHOUT_YAML_ON_RHEL {
                relations.conflicts.push(Dependency::any(EPEL));
            }
        }
        let claims = self.package.claimed().map(|(start, gpu)| format!("{start}({gpu})"));
        let system = (self.package.role == Role::System).then(|| SYSTEM_NAME.to_owned());
        for name in claims.chain(system) {
            relations.provides.push(Dependency::eq(&name, &self.version));
            relations.conflicts.push(Dependency::any(name));
        }
        relations
    }

    fn add_relations(&self, builder: &mut PackageBuilder) {
        let relations = self.rpm_relations(&self.record.label.revision);
        for dependency in relations.requires {
            builder.requires(dependency);
        }
        for dependency in relations.provides {
            builder.provides(dependency);
        }
        for dependency in relations.conflicts {
            builder.conflicts(dependency);
        }
        for (soname, versions) in &self.linked {
            for version in [""].into_iter().chain(versions.iter().map(String::as_str)) {
                builder.requires(Dependency::any(format!("{soname}({version})(64bit)")));
            }
        }
    }
}

/// The bytes of `package`, built at `epoch`. The library takes the clock's time if that is earlier.
fn dated(package: &rpm::Package, epoch: u32) -> Result<Vec<u8>, rpm::Error> {
    let mut bytes = Vec::new();
    package.write(&mut bytes)?;
    if package.metadata.get_build_time()? == u64::from(epoch) {
        return Ok(bytes);
    }
    // A header is 16 bytes with the count of its entries at 8, the entries, and then their values.
    let header = package.metadata.get_package_segment_offsets().header as usize;
    let word =
        |at: usize| u32::from_be_bytes(std::array::from_fn(|index| bytes[at + index])) as usize;
    let values = header + 16 + 16 * word(header + 8);
    let entry = (header + 16..values)
        .step_by(16)
        .find(|at| word(*at) == IndexTag::RPMTAG_BUILDTIME as usize);
    if let Some(at) = entry.map(|entry| values + word(entry + 8)) {
        bytes[at..at + 4].copy_from_slice(&epoch.to_be_bytes());
    }
    let mut package = rpm::Package::parse(&mut &bytes[..])?;
    // This computes the header's digests anew.
    package.clear_signatures()?;
    bytes.clear();
    package.write(&mut bytes)?;
    Ok(bytes)
}
