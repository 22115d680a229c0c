//! Commits from a repository on this machine, from a server, and from a bundle.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use git2::{Repository, Signature};
use rocsmith_engine::{Config, Engine, Inputs};
use tempfile::tempdir;

use super::{Commit, commit_diff, commit_tree};

/// The size of a file that no commit changes, and that does not compress.
const UNCHANGED_BYTES: usize = 1 << 20;

/// Makes a repository in which the file `libs/f` changes once, and returns the hash of that commit.
fn two_commits(folder: &Path) -> String {
    let repository = Repository::init_bare(folder).unwrap();
    let author = Signature::now("A", "a@example.org").unwrap();
    let folder_with = |name: &str, bytes: &[u8]| {
        let mut files = repository.treebuilder(None).unwrap();
        files.insert(name, repository.blob(bytes).unwrap(), 0o100644).unwrap();
        files.write().unwrap()
    };
    let mut noise = vec![0; UNCHANGED_BYTES];
    fastrand::Rng::with_seed(1).fill(&mut noise);
    let mut last = None;
    for text in ["old\n", "new\n"] {
        let mut top = repository.treebuilder(None).unwrap();
        top.insert("libs", folder_with("f", text.as_bytes()), 0o40000).unwrap();
        top.insert("other", folder_with("large", &noise), 0o40000).unwrap();
        let tree = repository.find_tree(top.write().unwrap()).unwrap();
        let id = repository
            .commit(Some("HEAD"), &author, &author, text, &tree, &Vec::from_iter(&last))
            .unwrap();
        last = Some(repository.find_commit(id).unwrap());
    }
    last.unwrap().id().to_string()
}

/// Serves `repository` on the loopback interface with git's own `upload-pack`, which has these
/// `settings`. Returns its address, and a count of the bytes that it has sent.
fn serve(repository: PathBuf, settings: &'static str) -> (String, Arc<AtomicUsize>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/repository", listener.local_addr().unwrap());
    let sent = Arc::<AtomicUsize>::default();
    let counter = sent.clone();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let answer = answer(&mut BufReader::new(&stream), &repository, settings);
            counter.fetch_add(answer.len(), Ordering::SeqCst);
            // The client may have read all that it needs.
            let _ = stream.write_all(&answer);
        }
    });
    (url, sent)
}

fn answer(request: &mut impl BufRead, repository: &Path, settings: &str) -> Vec<u8> {
    let head =
        Vec::from_iter(request.lines().map(Result::unwrap).take_while(|line| !line.is_empty()));
    let header = |name: &str| head.iter().find_map(|line| line.strip_prefix(name));
    let mut body = vec![0; header("content-length: ").map_or(0, |text| text.parse().unwrap())];
    request.read_exact(&mut body).unwrap();

    let mut git = Command::new("git");
    for setting in settings.split(' ') {
        git.args(["-c", &format!("uploadpack{setting}")]);
    }
    git.args(["upload-pack", "--stateless-rpc"])
        .env("GIT_PROTOCOL", header("git-protocol: ").unwrap());
    let (kind, start) = match body.is_empty() {
        true => ("advertisement", "001e# service=git-upload-pack\n0000"),
        false => ("result", ""),
    };
    git.args(body.is_empty().then_some("--advertise-refs")).arg(repository);
    let mut git = git.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    git.stdin.take().unwrap().write_all(&body).unwrap();
    let head = format!(
        "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Type: application/x-git-upload-pack-{kind}\r\n\r\n{start}"
    );
    [head.into_bytes(), git.wait_with_output().unwrap().stdout].concat()
}

#[test]
#[ignore = "needs git on the path"]
fn a_git_server_that_filters_sends_only_what_the_diff_needs() {
    let folder = tempdir().unwrap();
    let repository = folder.path().join("repository");
    let hash = two_commits(&repository);
    for (settings, sends_all) in [
        (".allowFilter=true", false),
        (".allowFilter=false", true),
        (".allowFilter=true filter.tree.allow=false", true),
    ] {
        let (url, sent) = serve(repository.clone(), settings);
        let engine = Engine::open(Config::new(folder.path().join(settings))).unwrap();
        let diff = commit_diff(&engine, Some(&url), &hash, "libs").unwrap();
        assert!(diff.ends_with(b"+++ b/f\n@@ -1 +1 @@\n-old\n+new\n"), "{settings}");
        assert_eq!(sent.load(Ordering::SeqCst) > UNCHANGED_BYTES, sends_all, "{settings}");
        let error = commit_diff(&engine, Some(&url), &"1".repeat(40), "").unwrap_err();
        assert!(error.to_string().contains("no such commit"), "{error}");
    }
}

#[test]
fn a_bundle_stands_in_for_the_repository() {
    let folder = tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    let hash = two_commits(&path("repository"));
    let mut inputs = Inputs::default();
    for with_parent in [false, true] {
        let repository = Some(path("repository").display().to_string());
        inputs.attachments.insert(Commit { repository, hash: hash.clone(), with_parent });
    }
    let packager = Engine::open(Config::new(path("first"))).unwrap();
    packager.write_bundle(&inputs, &path("bundle.tar")).unwrap();

    // The diff's pack lacks the large file, which the other has.
    assert!(path("bundle.tar").metadata().unwrap().len() < 2 * UNCHANGED_BYTES as u64);

    let builder = Engine::open(Config::new(path("second"))).unwrap();
    assert!(
        commit_tree(&builder, None, &hash).unwrap_err().headline().contains("lacks the commit")
    );
    builder.read_bundle::<Commit>(&path("bundle.tar")).unwrap();
    for engine in [builder, packager.afresh(&inputs, |_| {}).unwrap()] {
        let files = commit_tree(&engine, None, &hash).unwrap();
        assert_eq!(files.read(engine.store(), "libs/f").unwrap(), b"new\n");
        assert!(
            commit_diff(&engine, None, &hash, "").unwrap().ends_with(b"@@ -1 +1 @@\n-old\n+new\n")
        );
    }
}

#[test]
fn a_commit_that_cannot_be_read_names_the_cause() {
    let folder = tempdir().unwrap();
    let repository = folder.path().join("repository");
    let hash = two_commits(&repository);
    let engine = Engine::open(Config::new(folder.path().join("cache"))).unwrap();
    for (commit, inside, why) in [
        (&hash[..12], "", "not a full hash"),
        (&"1".repeat(40), "", "no such commit"),
        (&hash, "other", "changes nothing in `other/`"),
    ] {
        let error = commit_diff(&engine, repository.to_str(), commit, inside).unwrap_err();
        assert!(error.to_string().contains(why), "{error}");
    }
}
