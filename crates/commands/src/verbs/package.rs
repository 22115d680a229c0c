use std::path::PathBuf;

use clap::{Args, ValueEnum};
use rocsmith_build::Run;
use rocsmith_diagnostic::Result;
use rocsmith_package::{Format, Label, Order, Packaged, Packer, Written};
use serde_json::json;

use crate::Context;
use crate::flags::{BundleFlags, LibraryFlags, LocalFlags, SetFlags, VerificationFlags};
use crate::output::Reply;

#[derive(Args)]
pub(crate) struct Flags {
    #[command(flatten)]
    set: SetFlags,
    /// Which kinds of package; repeatable, and takes a list
    #[arg(long, required = true, value_name = "KIND", value_delimiter = ',', ignore_case = true)]
    format: Vec<FormatFlag>,
    /// The folder that gets the packages, with their SBOMs, provenance and checksums
    #[arg(long, value_name = "DIR", default_value = "dist")]
    out: PathBuf,
    /// What each package's name starts with [default: rocblas-override-kernels, or rocsmith-COMPONENT]
    #[arg(long, value_name = "NAME")]
    name: Option<String>,
    /// The packages' version [default: the component's and rocsmith's]
    #[arg(long, value_name = "VERSION")]
    package_version: Option<String>,
    /// Debian's revision, RPM's release and conda's build number [default: 1]
    #[arg(long, value_name = "N")]
    revision: Option<String>,
    /// Text for the start of each description
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    description: Option<String>,
    /// Who answers for the packages, as `Name <address>` [default: nobody]
    #[arg(long, value_name = "WHO")]
    maintainer: Option<String>,
    /// A page about the packages
    #[arg(long, value_name = "URL")]
    homepage: Option<String>,
    /// Add a `deb` or `rpm` for each GPU that has every program load these libraries, while it is installed
    #[arg(long)]
    system: bool,
    /// Add a Debian source package, or an RPM spec with its sources, for each component
    #[arg(long)]
    source_package: bool,
    #[command(flatten)]
    library: LibraryFlags,
    #[command(flatten)]
    verification: VerificationFlags,
    #[command(flatten)]
    local: LocalFlags,
    #[command(flatten)]
    bundles: BundleFlags,
    /// Use the lock as it is. A build always does: only `update` changes a lock
    #[arg(long)]
    locked: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum FormatFlag {
    /// Both kinds of tar file, each a whole prefix
    Tar,
    /// Only that with zstd
    #[value(name = "tar.zst")]
    TarZst,
    /// Only that with gzip
    #[value(name = "tar.gz", alias = "tgz")]
    TarGz,
    /// For Debian and Ubuntu
    Deb,
    /// For Fedora and its relatives
    Rpm,
    /// For conda and mamba
    Conda,
}

impl FormatFlag {
    fn formats(&self) -> &'static [Format] {
        match self {
            Self::Tar => &[Format::TarZst, Format::TarGz],
            Self::TarZst => &[Format::TarZst],
            Self::TarGz => &[Format::TarGz],
            Self::Deb => &[Format::Deb],
            Self::Rpm => &[Format::Rpm],
            Self::Conda => &[Format::Conda],
        }
    }
}

impl Flags {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let usual = Label::default();
        let label = Label {
            name: self.name,
            version: self.package_version,
            revision: self.revision.unwrap_or(usual.revision),
            description: self.description,
            maintainer: self.maintainer.unwrap_or(usual.maintainer),
            homepage: self.homepage,
            epoch: context.source_date_epoch()?.unwrap_or(usual.epoch),
        };
        let formats = Vec::from_iter(self.format.iter().flat_map(FormatFlag::formats).copied());

        let requests = self.set.requests(context)?;
        let library = self.library.options()?;
        let resolver = self.local.resolver(&context.data, &context.catalog)?;
        let engine = self.bundles.engine(context)?;
        let mut packer = Packer::new(&resolver, engine.clone());
        packer.verify = self.verification.options(Run::Simulator);
        packer.logic.clone_from(&library.logic);
        packer.system = self.system;
        packer.source_packages = self.source_package;
        let orders = Vec::from_iter(requests.iter().map(|request| Order::new(request, &library)));
        let Packaged { packages, sources } =
            context.journaled(&engine, || packer.package(&orders, &label, &formats, &self.out))?;

        let sums = self.out.join("SHA256SUMS");
        let mut text = String::from_iter(packages.iter().map(describe));
        text += &format!(
            "each has an SBOM and provenance beside it; the checksums are in {}\n",
            sums.display()
        );
        text.extend(sources.iter().map(|path| format!("source package: {}\n", path.display())));
        Ok(Reply::new(text, json!({ "packages": packages, "sources": sources, "checksums": sums })))
    }
}

fn describe(package: &Written) -> String {
    let mut text = format!("{} ({:.1} MB)\n", package.file.display(), package.bytes as f64 / 1e6);
    let unlicensed = "no licence is stated for a part of it; set `license` in its recipe";
    let on_request = package.variable.zip(package.on_request.as_ref()).map(|(variable, folder)| {
        format!("only with {variable}={folder}, as it lacks kernels that AMD's has")
    });
    let evidence = package.evidence.map(|evidence| evidence.to_string());
    let rows = [
        ("evidence", evidence.as_deref()),
        ("tuning", package.tuning.as_deref()),
        ("loaded", on_request.as_deref()),
        ("origin", (!package.built_from_source).then_some("not built from source")),
        ("warning", package.lacks_licence().then_some(unlicensed)),
    ];
    text.extend(
        rows.iter().filter_map(|(name, value)| Some(format!("  {name:<10} {}\n", (*value)?))),
    );
    text
}
