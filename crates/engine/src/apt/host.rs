//! Finds the Debian mirrors that a host's apt uses.

use std::fs;
use std::path::{Path, PathBuf};

use deb822_fast::Deb822;

use crate::{Mirror, files};

/// Debian's own suites, past and announced. Each may have a suffix, as in `trixie-updates`.
const SUITES: [&str; 14] = [
    "oldoldstable",
    "oldstable",
    "stable",
    "testing",
    "unstable",
    "experimental",
    "sid",
    "stretch",
    "buster",
    "bullseye",
    "bookworm",
    "trixie",
    "forky",
    "duke",
];

/// What a host's apt settings say about reaching Debian.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct HostSources {
    /// Its Debian mirrors, in apt's order.
    pub mirrors: Vec<Mirror>,
    /// Its `Acquire::http::Proxy`.
    pub http_proxy: Option<Mirror>,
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
        let (mut mirrors, mut doubtful) = (Vec::new(), Vec::new());
        for source in sources.iter().filter(|source| source.is_debian()) {
            for mirror in expand(root, &source.uri).iter().filter_map(|uri| uri.parse().ok()) {
                let list = if source.is_surely_at(&mirror) { &mut mirrors } else { &mut doubtful };
                if !list.contains(&mirror) {
                    list.push(mirror);
                }
            }
        }
        if mirrors.is_empty() {
            // A company's proxy repository may be at any path.
            mirrors = doubtful;
        }
        let mut settings = parts(&apt.join("apt.conf.d"));
        settings.retain(|path| path.extension().is_none_or(|extension| extension == "conf"));
        settings.push(apt.join("apt.conf"));
        // The last setting wins, and it may be `DIRECT`, which is no URL.
        let proxy = settings.iter().rev().find_map(|path| http_proxy(&text(path)));
        Self { mirrors, http_proxy: proxy.and_then(|proxy| proxy.parse().ok()) }
    }
}

impl Source {
    fn is_debian(&self) -> bool {
        let (release, pocket) = self.suite.split_once('-').unwrap_or((&self.suite, ""));
        SUITES.contains(&release)
            && matches!(pocket, "" | "updates" | "backports" | "proposed-updates")
            && self.components.split_whitespace().any(|component| component == "main")
            && self.signed_by.as_ref().is_none_or(|key| key.contains("debian-archive"))
    }

    /// Third parties borrow Debian's suite names, but neither its keys nor its usual path.
    fn is_surely_at(&self, mirror: &Mirror) -> bool {
        self.signed_by.is_some()
            || mirror.secret_url().path().split('/').any(|part| part == "debian")
    }
}

/// A file's text, with neither a byte-order mark, carriage returns nor `#` comment lines.
fn text(path: &Path) -> String {
    let bytes = fs::read(path).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim_end);
    lines.filter(|line| !line.trim_start().starts_with('#')).flat_map(|line| [line, "\n"]).collect()
}

fn parts(folder: &Path) -> Vec<PathBuf> {
    files::list(folder).unwrap_or_default().iter().map(|name| folder.join(name)).collect()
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

/// The last `Acquire::http::Proxy` in a file of apt's settings, written flat or with braces.
fn http_proxy(text: &str) -> Option<String> {
    let (mut scopes, mut name, mut found) = (Vec::new(), String::new(), None);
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
                if full.eq_ignore_ascii_case("Acquire::http::Proxy") {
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
