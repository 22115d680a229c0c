//! Picks the files that one compilation reads out of a build's files. Nothing here does I/O.

use rocsmith_engine::{Digest, Entry, Tree};

use super::WORK;

/// Linux follows no more links than this in one path.
const MAX_LINKS: usize = 40;
/// A tree has no empty folders, so this file holds one open for a path such as `folder/../a.h`.
const PLACEHOLDER: &str = ".rocsmith-folder";

/// Those of `files`, which are `/build`, that clang's `rules` for make list. `None` if the
/// rules list a file that is neither among them nor in the sysroot.
pub(super) fn files_read(files: &Tree, rules: &str) -> Option<Tree> {
    let mut read = Tree::new();
    for path in prerequisites(rules) {
        let absolute = if path.starts_with('/') { path } else { format!("/build/{WORK}/{path}") };
        match absolute.strip_prefix("/build/") {
            Some(inside) => add_path(files, inside, &mut read)?,
            None if absolute.starts_with("/tmp/") => return None,
            None => {}
        }
    }
    Some(read)
}

/// The words of `rules` that are no targets. clang writes `\ ` for a space, `\#` and `$$`.
fn prerequisites(rules: &str) -> Vec<String> {
    let escaped = rules.replace("\\\n", " ").replace("\\ ", "\0");
    let words = escaped.split_ascii_whitespace().filter(|word| !word.ends_with(':'));
    words.map(|word| word.replace('\0', " ").replace("\\#", "#").replace("$$", "$")).collect()
}

/// Adds the file at `path` to `read`, with the links and folders that lead to it.
fn add_path(files: &Tree, path: &str, read: &mut Tree) -> Option<()> {
    let mut remaining = Vec::from_iter(path.rsplit('/'));
    let mut reached = Vec::new();
    let mut links = 0;
    while let Some(name) = remaining.pop() {
        match name {
            "" | "." => continue,
            ".." => {
                let placeholder = format!("{}/{PLACEHOLDER}", reached.join("/"));
                reached.pop()?;
                read.insert(placeholder, Entry::file(Digest::of(b""))).ok()?;
                continue;
            }
            _ => reached.push(name),
        }
        let here = reached.join("/");
        let Some(entry) = files.get(&here) else { continue };
        read.insert(here, entry.clone()).ok()?;
        let Entry::Symlink(target) = entry else { return Some(()) };
        links += 1;
        if links > MAX_LINKS {
            return None;
        }
        reached.pop();
        if target.starts_with('/') {
            reached.clear();
            remaining.extend(target.strip_prefix("/build/")?.rsplit('/'));
        } else {
            remaining.extend(target.rsplit('/'));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(rules: &str) -> Option<Vec<String>> {
        let mut files = Tree::new();
        for path in ["source/a.c", "source/b c#$.h", "source/lib/d.h", "source/x/y.h", "work/g.h"] {
            files.insert(path, Entry::file(Digest::of(path.as_bytes()))).unwrap();
        }
        for (link, target) in [("near", "../source/lib"), ("far", "/build/source"), ("o", "o")] {
            files.insert(format!("work/{link}"), Entry::Symlink(target.into())).unwrap();
        }
        let read = files_read(&files, rules)?;
        Some(read.iter().map(|(path, _)| path.to_owned()).collect())
    }

    #[test]
    fn the_files_of_every_rule_are_taken_and_the_sysroots_are_not() {
        let rules = "a.o: /build/source/a.c /usr/include/stdio.h \\\n  g.h\n\
                     a.o: /build/source/b\\ c\\#$$.h\n";
        assert_eq!(read(rules).unwrap(), ["source/a.c", "source/b c#$.h", "work/g.h"]);
    }

    #[test]
    fn links_and_folders_on_the_way_are_taken_too() {
        let through_folder = read("a.o: /build/source/x/../lib/./d.h").unwrap();
        assert_eq!(through_folder, ["source/lib/d.h", "source/x/.rocsmith-folder"]);
        let through_link = read("a.o: near/d.h").unwrap();
        assert_eq!(through_link, ["source/lib/d.h", "work/.rocsmith-folder", "work/near"]);
        assert_eq!(read("a.o: far/a.c").unwrap(), ["source/a.c", "work/far"]);
    }

    #[test]
    fn a_file_from_elsewhere_gives_no_answer() {
        for path in ["/build/other/a.h", "/tmp/a.h", "../../usr/a.h", "o", "/build/source/lib"] {
            assert_eq!(read(&format!("a.o: {path}")), None, "{path}");
        }
    }
}
