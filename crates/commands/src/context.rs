//! The flags of every verb, and the one place that reads the environment.

use std::env;
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::Args;
use rocsmith_audit::Environment;
use rocsmith_build::{Data, Resolved, Resolver, USE_HIPBLASLT};
use rocsmith_catalog::{Catalog, Recipe, Request, TargetId};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Config, Engine, Isolation, Mirror, Progress, Proxies};
use rocsmith_kernel_check::{Machine, RuntimeSettings};
use rocsmith_probe::{Toolchain, probe_toolchain};
use rocsmith_toolchain::{HostSources, named_mirrors};

use crate::farm::FarmFlags;
use crate::values::memory;

/// The flags that every verb takes.
#[derive(Args, Debug, Clone, Default)]
#[command(next_help_heading = "Options of every verb")]
pub struct Globals {
    /// Print one JSON document
    #[arg(long, global = true)]
    pub(crate) json: bool,
    /// How many jobs run at once [default: the number of cores]
    #[arg(short, long, global = true, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// The most that all of them may take, such as 8G [default: what the cgroup or the machine allows]
    #[arg(long, global = true, value_name = "SIZE", value_parser = memory)]
    memory: Option<u64>,
    #[command(flatten)]
    farm: FarmFlags,
    /// A Debian mirror, or `snapshot` for the archive at $ROCSMITH_SNAPSHOT; repeatable [default: $ROCSMITH_MIRROR, else the host's apt sources and then `snapshot`]
    #[arg(long, global = true, value_name = "URL")]
    mirror: Vec<String>,
    /// Download nothing
    #[arg(long, global = true)]
    offline: bool,
    /// Use `bubblewrap`, `proot` or, with `--toolchain`, `none`, or fail [default: the strongest that works]
    #[arg(long, global = true, value_name = "KIND")]
    sandbox: Option<String>,
    /// Take manifests, patches, recipes and kernels from this folder, in place of rocsmith's own
    #[arg(long, global = true, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Add the manifests, patches and recipes in this folder; repeatable [default: $ROCSMITH_OVERLAY]
    #[arg(long, global = true, value_name = "DIR")]
    overlay: Vec<PathBuf>,
    /// The system that `doctor` and `--target native` look at [default: /]
    #[arg(long, global = true, value_name = "DIR")]
    root: Option<PathBuf>,
}

/// What every verb starts from.
pub struct Context {
    globals: Globals,
    pub(crate) data: Data,
    pub(crate) catalog: Catalog,
}

impl Context {
    /// Loads the data that `globals` name, or else `default`.
    pub fn new(globals: Globals, default: impl FnOnce() -> Result<Data>) -> Result<Self> {
        let mut data = globals.data.as_deref().map_or_else(default, Data::read)?;
        let mut overlays = globals.overlay.clone();
        if overlays.is_empty()
            && let Some(list) = env::var_os("ROCSMITH_OVERLAY")
        {
            overlays.extend(env::split_paths(&list).filter(|path| !path.as_os_str().is_empty()));
        }
        for folder in &overlays {
            data.lay_over(folder)?;
        }
        Ok(Self { catalog: data.catalog()?, data, globals })
    }

    /// The manifests.
    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    /// The engine's settings, from the flags, the environment and the host's apt sources.
    pub fn config(&self) -> Result<Config> {
        let Globals { jobs, mirror, offline, sandbox, .. } = &self.globals;
        let mut config = Config::new(cache_folder()?);
        let from_env = env::var("ROCSMITH_MIRROR").unwrap_or_default();
        let mut named: Vec<_> = mirror.iter().map(String::as_str).collect();
        if named.is_empty() {
            named.extend(from_env.split([' ', '\t', '\n', ',']).filter(|url| !url.is_empty()));
        }
        let archive = snapshot_archive()?;
        if named.is_empty() {
            let host = HostSources::read(Path::new("/"));
            config.proxies = host.proxies(environment_proxies());
            config.mirrors = host.mirrors;
            config.mirrors.extend(archive);
        } else {
            config.mirrors = named_mirrors(&named, archive.as_ref())?;
        }
        config.offline = *offline;
        config.jobs = jobs.unwrap_or(config.jobs);
        config.isolation = sandbox.as_deref().map(str::parse::<Isolation>).transpose()?;
        config.progress = Progress::stderr();
        config.device_environment = runtime_settings().variables().clone().into_iter().collect();
        config.memory = self.globals.memory;
        let authorization = env::var("ROCSMITH_REMOTE_AUTHORIZATION").unwrap_or_default();
        let headers = env::var("ROCSMITH_REMOTE_HEADERS").unwrap_or_default();
        self.globals.farm.apply(&mut config, &authorization, &headers)?;
        Ok(config)
    }

    /// Runs `work`, and keeps what `engine` did meanwhile for `why`, whatever came of it.
    pub(crate) fn journaled<T>(&self, engine: &Engine, work: impl FnOnce() -> T) -> T {
        let result = work();
        // A build that worked has not failed for this, and one that failed has its own error.
        let _ = engine.keep_journal(&env::current_dir().unwrap_or_default());
        result
    }

    /// The cache, for verbs that keep only the records of their output there, and work without.
    pub(crate) fn cache_for_records(&self) -> Option<PathBuf> {
        cache_folder().ok()
    }

    /// Opens the cache.
    pub fn engine(&self) -> Result<Engine> {
        Engine::open(self.config()?)
    }

    /// Work in this process gains nothing from more threads than cores.
    pub(crate) fn limit_threads(&self) {
        if let (Some(jobs), Ok(cores)) = (self.globals.jobs, std::thread::available_parallelism()) {
            let _ =
                rayon::ThreadPoolBuilder::new().num_threads(jobs.min(cores).get()).build_global();
        }
    }

    /// The host's copy of Debian's keys, if it can be relied on.
    pub(crate) fn debian_keyring(&self) -> Option<PathBuf> {
        HostSources::debian_keyring(Path::new("/"))
    }

    pub(crate) fn wants_json(&self) -> bool {
        self.globals.json
    }

    pub(crate) fn root(&self) -> Result<&Path> {
        let root = self.globals.root.as_deref().unwrap_or(Path::new("/"));
        root.is_dir().then_some(root).ok_or_else(|| {
            Error::bad_input(format!("`--root` names {}, which is no folder", root.display()))
        })
    }

    /// Reads the values of `--target`, in which `native` stands for this machine's GPUs.
    pub(crate) fn targets(&self, lists: &[String]) -> Result<Vec<TargetId>> {
        const SEPARATORS: [char; 6] = [',', ';', ' ', '\t', '"', '\''];
        let mut expanded = String::new();
        for word in lists.join(",").split_inclusive(SEPARATORS) {
            if !word.trim_end_matches(SEPARATORS).eq_ignore_ascii_case("native") {
                expanded += word;
                continue;
            }
            let machine = Machine::read(self.root()?, RuntimeSettings::default());
            let gpus = machine.gpus();
            if gpus.is_empty() {
                return Err(Error::failed("`native` names no GPU: this machine has none")
                    .reason("the kernel's KFD topology lists none; `doctor` may say why")
                    .hint("name one, as in `--target gfx1100`"));
            }
            expanded.extend(gpus.iter().flat_map(|gpu| [&gpu.processor, ","]));
        }
        self.catalog.targets().parse_list(&[expanded])
    }

    /// The variables that `doctor` checks.
    pub(crate) fn steering(&self) -> Environment {
        let path = |name| std::path::absolute(env::var_os(name)?).ok();
        Environment {
            rocm_path: path("ROCM_PATH"),
            loader_path: env::split_paths(&env::var_os("LD_LIBRARY_PATH").unwrap_or_default())
                .filter_map(|folder| std::path::absolute(folder).ok())
                .collect(),
            library_path: path("ROCBLAS_TENSILE_LIBPATH"),
            hipblaslt_path: path("HIPBLASLT_TENSILE_LIBPATH"),
            use_hipblaslt: env::var(USE_HIPBLASLT).ok(),
            runtime: runtime_settings(),
        }
    }

    /// Resolves with locked files alone.
    pub(crate) fn resolver(&self) -> Resolver<'_> {
        Resolver::new(&self.data, &self.catalog)
    }

    /// The time that the environment gives for everything in a package.
    pub(crate) fn source_date_epoch(&self) -> Result<Option<u32>> {
        let Some(text) = env::var_os("SOURCE_DATE_EPOCH").filter(|value| !value.is_empty()) else {
            return Ok(None);
        };
        text.to_string_lossy().trim().parse().map(Some).map_err(|_| {
            Error::bad_input(format!("SOURCE_DATE_EPOCH is {text:?}, which is no time")).hint(
                "give whole seconds since 1970, up to the year 2106, as `date +%s` prints them",
            )
        })
    }

    /// The locked set that answers `request`.
    pub fn resolve(&self, request: &Request) -> Result<Resolved<'_>> {
        Resolved::new(&self.data, &self.catalog, request)
    }

    /// Probes the LLVM that is installed in `folder`.
    pub(crate) fn toolchain(&self, folder: &Path) -> Result<Toolchain> {
        probe_toolchain(&self.catalog, folder, &Progress::stderr())
    }

    /// The recipe of the component that `request` is for, if it has one.
    pub fn recipe(&self, request: &Request) -> Result<Option<Recipe>> {
        self.resolver().recipe(request)
    }

    /// The variables that steer rocBLAS, hipBLASLt, HIP and their test programs, which `exec` passes on.
    pub(crate) fn rocm_environment(&self) -> Vec<(OsString, OsString)> {
        const PREFIXES: [&str; 7] =
            ["ROCBLAS_", "HIPBLASLT_", "TENSILE_", "HIP_", "HSA_", "ROCR_", "GTEST_"];
        let steers = |name: &str| {
            PREFIXES.iter().any(|prefix| name.starts_with(prefix))
                && !name.ends_with("_TENSILE_LIBPATH")
        };
        env::vars_os().filter(|(name, _)| name.to_str().is_some_and(steers)).collect()
    }
}

/// The variables that steer ROCm's runtimes on a real GPU.
fn runtime_settings() -> RuntimeSettings {
    let text = |text: OsString| text.to_string_lossy().into_owned();
    RuntimeSettings::new(env::vars_os().map(|(name, value)| (text(name), text(value))))
}

fn snapshot_archive() -> Result<Option<Mirror>> {
    let setting = env::var_os("ROCSMITH_SNAPSHOT").unwrap_or_default();
    rocsmith_toolchain::snapshot_archive(&setting.to_string_lossy()).map_err(|error| {
        Error::bad_input("`ROCSMITH_SNAPSHOT` is not the address of an archive")
            .reason(error.headline())
            .reason(error.reasons().join("; "))
            .hint("set it to the URL that has `archive/debian` below it, to `debian`, or to `none`")
    })
}

/// The variables that the HTTP client would read if apt had no proxy, in its order.
fn environment_proxies() -> Proxies {
    let first = |names: &[&str]| {
        names.iter().find_map(|name| env::var(name).ok().filter(|value| !value.is_empty()))
    };
    Proxies {
        http: first(&["HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"]),
        https: first(&["HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy"]),
        exceptions: first(&["NO_PROXY", "no_proxy"]).unwrap_or_default(),
    }
}

fn cache_folder() -> Result<PathBuf> {
    let set = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let xdg = set("XDG_CACHE_HOME").filter(|path| path.is_absolute());
    let xdg = xdg.or_else(|| Some(set("HOME")?.join(".cache")));
    set("ROCSMITH_CACHE").or_else(|| Some(xdg?.join("rocsmith"))).ok_or_else(|| {
        Error::bad_input("there is no folder for the cache").hint("set `ROCSMITH_CACHE` or `HOME`")
    })
}
