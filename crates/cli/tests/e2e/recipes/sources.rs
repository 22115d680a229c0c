//! Each kind of source, and its pin.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Command;

use rocsmith_engine::Digest;

use super::{build, pin_in, recipe};
use crate::support::{Ran, Workspace};

const COPY: &str = "cp source/greeting prefix/share/it\ntest ! -e source/large";
const PATCH: &str = "Format: 1\nDescription: Greet\n It is polite.\nOrigin: vendor\nStrength: measured\nVersions: =1.0.0\n---\n\
                     --- a/greeting\n+++ b/greeting\n@@ -1 +1 @@\n-goodbye\n+hello\n";

/// A source in `upstream/src` that no other run has had, and that only passes once it is patched.
fn upstream() -> Workspace {
    let work = Workspace::new();
    work.write("upstream/src/greeting", "goodbye\n");
    work.write("upstream/src/large/file", work.path("").to_str().unwrap());
    work.write("own/patches/it/greet.patch", PATCH);
    work
}

fn from(work: &Workspace, origin: &str) {
    let rest = "subfolder = \"src\"\nomit = [\"large\"]\npatches = [\"greet\"]";
    recipe(work, "it", "", &format!("[source]\n{origin}\n{rest}"), COPY);
}

#[test]
fn a_folder_is_pinned_by_its_files() {
    let work = upstream();
    from(&work, "folder = \"../../upstream\"");
    let pin = pin_in(&build(&work, "it", "").fails(1, &["does not pin"])).to_owned();
    from(&work, &format!("folder = \"../../upstream\"\n{pin}"));
    work.write("upstream/.git/HEAD", "is no part of the source");
    build(&work, "it", "")
        .succeeds(&["patch      it/greet", "passed     it is there (on the host)"]);
    build(&work, "it", "--no-patches").fails(1, &["applies it/greet"]);
    work.write("upstream/src/new", "");
    build(&work, "it", "").fails(1, &["is not what the recipe pins"]);
    from(&work, "folder = \"upstream\"");
    build(&work, "it", "").fails(2, &["cannot find", "relative to the folder that has the recipe"]);
}

#[test]
fn a_recipe_can_pin_the_folder_that_it_is_in() {
    let work = Workspace::new();
    work.write("greeting", "hello\n");
    recipe(&work, "it", "", "[source]\nfolder = \"../..\"\nomit = [\"dist\"]", COPY);
    let pin = pin_in(&build(&work, "it", "").fails(1, &[])).to_owned();
    work.edit("own/recipes/it.toml", "[source]", &format!("[source]\n{pin}"));
    build(&work, "it", "").succeeds(&["passed"]);
    build(&work, "it", "").succeeds(&["taken from the cache"]);

    std::fs::File::create(work.path("sparse")).unwrap().set_len(33 << 30).unwrap();
    build(&work, "it", "").fails(2, &["over the limit of 32 GiB"]);
    work.edit("own/recipes/it.toml", "folder = \"../..\"", "tarball = \"/dev/zero\"");
    build(&work, "it", "").fails(2, &["/dev/zero is not a file"]);
}

#[test]
fn a_folders_pin_is_as_the_manual_defines_it() {
    let work = Workspace::without_toolchain();
    work.write("upstream/a", "1");
    std::os::unix::fs::symlink("a", work.path("upstream/b")).unwrap();
    recipe(&work, "it", "", "[source]\nfolder = \"../../upstream\"", "");
    let listing = format!("a\0f\0{}\0b\0l\0a\0", Digest::of(b"1").hex());
    build(&work, "it", "").fails(1, &[&Digest::of(listing.as_bytes()).hex()]);
}

/// Answers `count` requests with `body`, and is then gone.
fn serve(body: Vec<u8>, count: usize) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().take(count).map(Result::unwrap) {
            BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
            write!(stream, "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", body.len()).unwrap();
            stream.write_all(&body).unwrap();
        }
    });
    format!("http://me:secret@{address}/it%201.tar.gz")
}

#[test]
fn a_tarball_comes_from_a_url_or_a_path() {
    let work = upstream();
    let mut tar = Command::new("tar");
    Ran::of(tar.args(["czf", "it.tar.gz", "upstream"]).current_dir(work.path(""))).succeeds(&[]);
    let bytes = std::fs::read(work.path("it.tar.gz")).unwrap();
    let right = Digest::of(&bytes).hex();
    let wrong = Digest::of(b"").hex();
    let size = bytes.len();
    let url = serve(bytes, 2);

    from(&work, &format!("tarball = \"{url}\"\nsha256 = \"{wrong}\"\nsize = {size}"));
    let refused = build(&work, "it", "").fails(1, &["cannot download it 1.tar.gz", &right]);
    assert!(!refused.stderr.contains("secret"));
    work.edit("own/recipes/it.toml", &wrong, &right);
    build(&work, "it", "--offline").fails(1, &["cannot work offline"]);
    work.run("fetch --overlay own --component it").succeeds(&[]);
    build(&work, "it", "--offline").succeeds(&["passed"]);

    from(&work, &format!("tarball = \"../../it.tar.gz\"\nsha256 = \"{wrong}\""));
    build(&work, "it", "").fails(1, &["is not what the recipe pins", &right]);
    work.edit("own/recipes/it.toml", &wrong, &right.to_uppercase());
    build(&work, "it", "").succeeds(&["passed"]);
    work.edit("own/recipes/it.toml", "\"src\"", "\"source\"");
    build(&work, "it", "").fails(1, &["it has no `source`"]);
}

#[test]
fn a_commit_is_built_and_not_what_is_checked_out() {
    let work = upstream();
    let commit = work.commit("upstream");
    work.write("upstream/src/greeting", "not committed\n");

    from(&work, &format!("git = \"../../upstream\"\ncommit = \"{commit}\""));
    build(&work, "it", "").succeeds(&["passed"]);
    from(&work, &format!("git = \"../../upstream\"\ncommit = \"{}\"", "1".repeat(40)));
    build(&work, "it", "").fails(1, &["no such commit"]);
    from(&work, "git = \"../../upstream\"\ncommit = \"v1.0\"");
    build(&work, "it", "").fails(2, &["recipes/it.toml:8", "a tag or a branch can move"]);
}
