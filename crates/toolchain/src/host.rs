//! Finds the Debian mirrors that a host's apt uses.

use std::fs;
use std::path::{Path, PathBuf};

use deb822_fast::Deb822;
use rocsmith_engine::{Mirror, Proxies, list_folder};

/// Debian's releases, past and announced. Each may have a suffix, as in `trixie-updates`.
const CODENAMES: [&str; 8] =
    ["sid", "stretch", "buster", "bullseye", "bookworm", "trixie", "forky", "duke"];

/// Debian's other names for its suites. Vendors call their own archives so too.
const GENERIC_SUITES: [&str; 6] =
    ["oldoldstable", "oldstable", "stable", "testing", "unstable", "experimental"];

/// What a host's apt settings say about reaching Debian.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct HostSources {
    /// Its Debian mirrors, in apt's order.
    pub mirrors: Vec<Mirror>,
    /// Its `Acquire::http::Proxy`.
    pub http_proxy: Option<Mirror>,
    /// Its `Acquire::https::Proxy`.
    pub https_proxy: Option<Mirror>,
}

/// Whether an entry in a list of sources is a Debian mirror.
enum Likelihood {
    Sure,
    /// A company's proxy repository may be at any path, but so may a vendor's packages for Debian.
    Possible,
    Unlikely,
}

/// One archive and suite in a list of sources.
struct Source {
    uri: String,
    suite: String,
    components: String,
    signed_by: Option<String>,
}

impl HostSources {
    /// Reads `etc/apt` below `root`. What is missing or unreadable there names no mirror.
    pub fn read(root: &Path) -> Self {
        let apt = root.join("etc/apt");
        let mut sources = one_line_sources(&text(&apt.join("sources.list")));
        for path in parts(&apt.join("sources.list.d")) {
            match path.extension().and_then(|extension| extension.to_str()) {
                Some("list") => sources.extend(one_line_sources(&text(&path))),
                Some("sources") => sources.extend(deb822_sources(&text(&path))),
                _ => {}
            }
        }
        let is_ubuntu = distributions(root).iter().any(|name| name == "ubuntu");
        let mut mirrors = Vec::new();
        let mut possible = Vec::new();
        for source in sources.iter().filter(|source| source.has_debians_form()) {
            for mirror in expand(root, &source.uri).iter().filter_map(|uri| uri.parse().ok()) {
                let list = match source.likelihood(root, &mirror, is_ubuntu) {
                    Likelihood::Sure => &mut mirrors,
                    Likelihood::Possible => &mut possible,
                    Likelihood::Unlikely => continue,
                };
                if !list.contains(&mirror) {
                    list.push(mirror);
                }
            }
        }
        if mirrors.is_empty() {
            mirrors = possible;
        }
        let mut settings = parts(&apt.join("apt.conf.d"));
        settings.retain(|path| path.extension().is_none_or(|extension| extension == "conf"));
        settings.push(apt.join("apt.conf"));
        // The last setting wins, and it may be `DIRECT`, which is no URL.
        let proxy = |name| {
            let value = settings.iter().rev().find_map(|path| setting(&text(path), name))?;
            value.parse().ok()
        };
        Self {
            mirrors,
            http_proxy: proxy("Acquire::http::Proxy"),
            https_proxy: proxy("Acquire::https::Proxy"),
        }
    }

    /// Debian's archive keyring, if the host below `root` runs Debian, which keeps it up to date.
    /// Other distros' copies are often too old for the current suites.
    pub fn debian_keyring(root: &Path) -> Option<PathBuf> {
        let is_debian = distributions(root).first().is_some_and(|name| name == "debian");
        let path = root.join("usr/share/keyrings/debian-archive-keyring.gpg");
        (is_debian && path.exists()).then_some(path)
    }

    /// apt's proxies, and `environment`'s for each scheme that apt has none for. `None` if apt has
    /// none at all.
    pub fn proxies(&self, environment: Proxies) -> Option<Proxies> {
        self.http_proxy.as_ref().or(self.https_proxy.as_ref())?;
        let url = |proxy: &Option<Mirror>| Some(proxy.as_ref()?.secret_url().to_string());
        Some(Proxies {
            http: url(&self.http_proxy).or(environment.http),
            https: url(&self.https_proxy).or(environment.https),
            exceptions: environment.exceptions,
        })
    }
}

impl Source {
    /// `trixie` and `updates` for the suite `trixie-updates`.
    fn release_and_pocket(&self) -> (&str, &str) {
        self.suite.split_once('-').unwrap_or((&self.suite, ""))
    }

    /// Whether it has `main` of one of Debian's suites, and names no key but Debian's.
    fn has_debians_form(&self) -> bool {
        let (release, pocket) = self.release_and_pocket();
        (CODENAMES.contains(&release) || GENERIC_SUITES.contains(&release))
            && matches!(pocket, "" | "updates" | "backports" | "proposed-updates")
            && self.components.split_whitespace().any(|component| component == "main")
            && self.signed_by.as_ref().is_none_or(|key| key.contains("debian-archive"))
    }

    /// Vendors use Debian's suite names, and some its usual path, but none its keys or `Origin`.
    fn likelihood(&self, root: &Path, mirror: &Mirror, is_ubuntu: bool) -> Likelihood {
        let url = mirror.secret_url();
        let is_debians_host = url.host_str().is_some_and(|host| host.ends_with(".debian.org"));
        if self.signed_by.is_some() || is_debians_host {
            return Likelihood::Sure;
        }
        if let Some(release) = self.downloaded_release(root, mirror) {
            let is_debians = release.lines().any(|line| line.starts_with("Origin: Debian"));
            return if is_debians { Likelihood::Sure } else { Likelihood::Unlikely };
        }
        if is_ubuntu {
            // Ubuntu does not trust Debian's keys unless an entry names them.
            Likelihood::Unlikely
        } else if url.path().split('/').any(|part| part == "debian") {
            Likelihood::Sure
        } else if CODENAMES.contains(&self.release_and_pocket().0) {
            Likelihood::Possible
        } else {
            Likelihood::Unlikely
        }
    }

    /// The suite's `InRelease` file, if the host's apt has downloaded it.
    fn downloaded_release(&self, root: &Path, mirror: &Mirror) -> Option<String> {
        let address = mirror.to_string();
        let (_scheme, place) = address.split_once("://")?;
        let name = format!("{place}/dists/{}/InRelease", self.suite);
        let name = name.replace('_', "%5f").replace('/', "_");
        Some(text(&root.join("var/lib/apt/lists").join(name))).filter(|text| !text.is_empty())
    }
}

/// The host's distribution, and then those that it derives from.
fn distributions(root: &Path) -> Vec<String> {
    let release = text(&root.join("etc/os-release"));
    let mut names = Vec::new();
    for key in ["ID=", "ID_LIKE="] {
        let value = release.lines().find_map(|line| line.strip_prefix(key)).unwrap_or_default();
        names.extend(value.trim_matches(['"', '\'']).split_whitespace().map(str::to_owned));
    }
    names
}

/// A file's text, with neither a byte-order mark, carriage returns nor `#` comment lines.
fn text(path: &Path) -> String {
    let bytes = fs::read(path).unwrap_or_default();
    // Comments may be in any encoding, so bytes that are not UTF-8 are no reason to refuse it.
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let lines = text.lines().map(str::trim_end);
    lines.filter(|line| !line.trim_start().starts_with('#')).flat_map(|line| [line, "\n"]).collect()
}

fn parts(folder: &Path) -> Vec<PathBuf> {
    list_folder(folder).unwrap_or_default().iter().map(|name| folder.join(name)).collect()
}

fn one_line_sources(text: &str) -> Vec<Source> {
    let parse = |line: &str| {
        let line = line.split('#').next()?.trim_start();
        let rest = line.strip_prefix("deb")?.strip_prefix([' ', '\t'])?.trim_start();
        let (options, rest) = match rest.strip_prefix('[') {
            Some(rest) => rest.split_once(']')?,
            None => ("", rest),
        };
        let signed_by = options.split_whitespace().find_map(|word| word.strip_prefix("signed-by="));
        let mut words = rest.split_whitespace();
        Some(Source {
            uri: words.next()?.into(),
            suite: words.next()?.into(),
            components: words.collect::<Vec<_>>().join(" "),
            signed_by: signed_by.map(Into::into),
        })
    };
    text.lines().filter_map(parse).collect()
}

fn deb822_sources(text: &str) -> Vec<Source> {
    let mut sources = Vec::new();
    for stanza in text.parse::<Deb822>().into_iter().flatten() {
        let get = |name: &str| {
            stanza.iter().find_map(|(key, value)| key.eq_ignore_ascii_case(name).then_some(value))
        };
        let words = |name| get(name).unwrap_or_default().split_whitespace();
        let off = |word: &str| ["no", "false", "off", "0"].contains(&&*word.to_lowercase());
        if words("Enabled").any(off) || !words("Types").any(|kind| kind == "deb") {
            continue;
        }
        for uri in words("URIs") {
            sources.extend(words("Suites").map(|suite| Source {
                uri: uri.into(),
                suite: suite.into(),
                components: get("Components").unwrap_or_default().into(),
                signed_by: get("Signed-By").map(Into::into),
            }));
        }
    }
    sources
}

/// The URIs in a `mirror+file:` list, as Debian's cloud images have; else the URI itself.
fn expand(root: &Path, uri: &str) -> Vec<String> {
    let Some(list) = uri.strip_prefix("mirror+file:") else { return vec![uri.into()] };
    let list = text(&root.join(list.trim_start_matches('/')));
    list.lines().filter_map(|line| line.split_whitespace().next()).map(Into::into).collect()
}

/// The last value of `wanted` in a file of apt's settings, written flat or with braces.
fn setting(text: &str, wanted: &str) -> Option<String> {
    let mut scopes = Vec::new();
    let mut name = String::new();
    let mut found = None;
    let mut rest = text;
    let after = |text: &str, end: &str| text.find(end).map_or(text.len(), |at| at + end.len());
    while let Some(next) = rest.chars().next() {
        let mut length = next.len_utf8();
        match next {
            '/' if rest.starts_with("/*") => length = after(rest, "*/"),
            '/' if rest.starts_with("//") => length = after(rest, "\n"),
            '#' => length = after(rest, "\n"),
            '"' => {
                length += after(&rest[1..], "\"");
                let full = [&scopes[..], std::slice::from_ref(&name)].concat().join("::");
                if full.eq_ignore_ascii_case(wanted) {
                    found = Some(rest[..length].trim_matches('"').to_owned());
                }
            }
            '{' => scopes.push(std::mem::take(&mut name)),
            '}' => drop(scopes.pop()),
            ';' => name.clear(),
            _ if next.is_whitespace() => {}
            _ => name.push(next),
        }
        rest = &rest[length..];
    }
    found
}
