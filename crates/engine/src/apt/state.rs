//! A private root for apt, which shares nothing with the host's.

use std::fs;
use std::marker::PhantomData;

use rocsmith_diagnostic::{Error, IoContext, Result};
use xshell::{Shell, cmd};

use super::AptRequest;
use crate::Engine;
use crate::fetch::redact;
use crate::files::{self, Scratch};

const FOLDERS: [&str; 6] = [
    "etc/apt/apt.conf.d",
    "etc/apt/preferences.d",
    "etc/apt/sources.list.d",
    "etc/apt/trusted.gpg.d",
    "var/cache/apt/archives/partial",
    "var/lib/apt/lists/partial",
];

#[derive(Debug)]
pub(super) struct State<'a> {
    /// Only its owner can read it, which matters because it holds the mirror's credentials.
    root: Scratch,
    /// The folder lies in the engine's own, and goes with it.
    engine: PhantomData<&'a Engine>,
}

/// Refuses a word that apt would read as an option, a pattern or more than one word.
pub(super) fn check_word(what: &str, word: &str) -> Result<()> {
    let plain = word.chars().all(|c| c.is_ascii_alphanumeric() || "+-.:~=/_".contains(c));
    if plain && word.starts_with(|c: char| c.is_ascii_alphanumeric()) {
        return Ok(());
    }
    Err(Error::bad_input(format!("{word:?} is not the name of a Debian {what}")))
}

impl<'a> State<'a> {
    pub(super) fn create(engine: &'a Engine, request: &AptRequest) -> Result<Self> {
        check_word("architecture", &request.architecture)?;
        request.suites.iter().try_for_each(|suite| check_word("suite", suite))?;
        request.components.iter().try_for_each(|area| check_word("archive area", area))?;
        let keys = fs::read(&request.keyring).at("read the keyring", &request.keyring).map_err(
            |error| {
                error.hint("`update` checks signatures with the `debian-archive-keyring` package")
            },
        )?;
        let scratch = engine.store.scratch().folder()?;
        let root = scratch.path();
        for folder in FOLDERS.map(|folder| root.join(folder)) {
            fs::create_dir_all(&folder).at("create", &folder)?;
        }
        // These are the only keys in the private root. `Signed-By` could not take a path with a
        // space in it. apt tells the two forms of keyring apart by their extension.
        let form = if keys.starts_with(b"-----BEGIN") { "asc" } else { "gpg" };
        let keyring = format!("etc/apt/trusted.gpg.d/archive.{form}");
        let mut settings = settings(files::utf8(root)?, &request.architecture);
        if let Some(proxy) =
            engine.config.proxies.as_ref().and_then(|proxies| proxies.http.as_ref())
        {
            settings += &format!("Acquire::http::Proxy \"{proxy}\";\n");
        }
        let sources = sources(request);
        for (name, contents) in [
            (&*keyring, &keys[..]),
            ("apt.conf", settings.as_bytes()),
            ("etc/apt/sources.list", sources.as_bytes()),
            ("status", b""),
        ] {
            fs::write(root.join(name), contents).at("write", root.join(name))?;
        }
        Ok(Self { root: scratch, engine: PhantomData })
    }

    /// Runs one of apt's programs and returns its standard output.
    pub(super) fn run(&self, program: &str, args: &[&str]) -> Result<String> {
        let output = Shell::new().and_then(|shell| {
            let command = cmd!(shell, "{program} --quiet {args...}").quiet().ignore_status();
            command.env("APT_CONFIG", self.root.path().join("apt.conf")).env("LC_ALL", "C").output()
        });
        let output = output.map_err(|error| {
            Error::failed(format!("cannot run `{program}`")).reason(error).hint(
                "`update` needs apt: install it, or run `update` on Debian; a build from the \
                 existing lock does not need it",
            )
        })?;
        let stdout = String::from_utf8_lossy(&output.stdout);
        if output.status.success() {
            return Ok(stdout.into_owned());
        }
        // apt explains a conflict on its standard output, and all else on its standard error.
        let conflict =
            stdout.find("The following packages have unmet").map_or("", |at| &stdout[at..]);
        let said = format!("{conflict}{}", String::from_utf8_lossy(&output.stderr));
        Err(Error::failed(format!("`{program}` failed")).reason(redact(said.trim())))
    }
}

/// Moving `Dir` also moves the folder that apt reads its other settings, and so its hooks, from.
fn settings(root: &str, architecture: &str) -> String {
    format!(
        r#"Dir "{root}/";
Dir::State::status "{root}/status";
APT::Architecture "{architecture}";
APT::Architectures "{architecture}";
APT::Install-Recommends "false";
APT::Cmd::Pattern-Only "true";
APT::Get::Show-User-Simulation-Note "false";
APT::Update::Error-Mode "any";
APT::Sandbox::User "root";
Acquire::AllowInsecureRepositories "false";
Acquire::Languages "none";
Acquire::Retries "3";
"#
    )
}

fn sources(request: &AptRequest) -> String {
    let check = if request.check_valid_until { "yes" } else { "no" };
    let (url, areas) = (request.mirror.secret_url(), request.components.join(" "));
    let entries =
        request.suites.iter().flat_map(|suite| ["deb", "deb-src"].map(|kind| (kind, suite)));
    entries
        .map(|(kind, suite)| format!("{kind} [check-valid-until={check}] {url} {suite} {areas}\n"))
        .collect()
}
