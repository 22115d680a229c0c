//! The links that packages have `update-alternatives` make, such as `liblapack.so.3`.
//!
//! No maintainer script is ever run, so the calls are read from the text of each `postinst`. A call
//! whose paths come from the shell's variables is passed over.

use std::collections::BTreeMap;

use rocsmith_diagnostic::Result;
use rocsmith_engine::{Engine, Pinned};

use crate::control::control_files;

/// The links that installing `packages` would make: each link's path with no leading `/`, and its
/// target, relative to the link's folder. The alternative with the highest priority wins.
pub fn alternative_links(engine: &Engine, packages: &[Pinned]) -> Result<BTreeMap<String, String>> {
    engine.fetch(packages)?;
    let mut scripts = String::new();
    for package in packages {
        let files = control_files(engine, package)?;
        if files.get("postinst").is_some() {
            scripts += &String::from_utf8_lossy(&files.read(engine.store(), "postinst")?);
            scripts.push('\n');
        }
    }
    Ok(links_in(&scripts))
}

fn links_in(scripts: &str) -> BTreeMap<String, String> {
    let mut links = Vec::new();
    for line in scripts.replace("\\\n", " ").lines() {
        let words = line.split_whitespace().take_while(|word| !word.starts_with('#'));
        let words = words.skip_while(|word| *word != "update-alternatives");
        let words = Vec::from_iter(words.map(|word| word.trim_matches(['"', '\'', ';'])));
        let mut priority = None;
        for start in 0..words.len() {
            let (link, target) = match words[start..] {
                ["--install", link, _, target, number, ..] => {
                    priority = number.parse::<i32>().ok();
                    (link, target)
                }
                ["--slave", link, _, target, ..] => (link, target),
                _ => continue,
            };
            links.extend(priority.zip(relative_link(link, target)));
        }
    }
    links.sort();
    links.into_iter().map(|(_, link)| link).collect()
}

fn relative_link(link: &str, target: &str) -> Option<(String, String)> {
    let link = sysroot_path(link)?;
    let to_root = "../".repeat(link.matches('/').count());
    Some((link, to_root + &sysroot_path(target)?))
}

/// A plain absolute path, as it is in a sysroot with a merged `/usr` and no manual pages.
fn sysroot_path(path: &str) -> Option<String> {
    let path = path.strip_prefix('/').filter(|path| !path.starts_with("usr/share/man/"))?;
    let is_plain = |part: &str| {
        !matches!(part, "" | "." | "..")
            && part.chars().all(|letter| letter.is_ascii_alphanumeric() || "+-._".contains(letter))
    };
    match path.split_once('/')?.0 {
        _ if !path.split('/').all(is_plain) => None,
        "bin" | "sbin" | "lib" => Some(format!("usr/{path}")),
        _ => Some(path.to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_highest_priority_wins_and_only_plain_paths_count() {
        let links = links_in(
            "update-alternatives --install /usr/lib/a.so a /usr/lib/fast/a.so 100 \\\n\
             \t--slave /bin/b b \"/usr/bin/b-fast\" --slave /usr/share/man/b.1 b.1 /usr/share/man/c.1\n\
             update-alternatives --quiet --install /usr/lib/a.so a /usr/lib/slow/a.so 10\n\
             # update-alternatives --install /usr/bin/c c /usr/bin/d 1\n\
             update-alternatives --install /usr/bin/$name c /usr/bin/d 1\n\
             update-alternatives --install /usr/../../c c /usr/bin/d 1\n",
        );
        let links = Vec::from_iter(links.iter().map(|(link, to)| format!("{link} -> {to}")));
        assert_eq!(
            links,
            ["usr/bin/b -> ../../usr/bin/b-fast", "usr/lib/a.so -> ../../usr/lib/fast/a.so"]
        );
    }
}
