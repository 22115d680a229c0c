//! Commits from a repository on this machine, and from a bundle.

use std::path::Path;

use git2::{Repository, Signature};
use rocsmith_engine::{Config, Engine, Inputs};
use tempfile::tempdir;

use super::{Commit, commit_diff, commit_tree};

/// Makes a repository in which the file `f` changes once, and returns the hash of that commit.
fn two_commits(folder: &Path) -> String {
    let repository = Repository::init_bare(folder).unwrap();
    let author = Signature::now("A", "a@example.org").unwrap();
    let mut last = None;
    for text in ["old\n", "new\n"] {
        let mut files = repository.treebuilder(None).unwrap();
        files.insert("f", repository.blob(text.as_bytes()).unwrap(), 0o100644).unwrap();
        let tree = repository.find_tree(files.write().unwrap()).unwrap();
        let id =
            repository.commit(None, &author, &author, text, &tree, &Vec::from_iter(&last)).unwrap();
        last = Some(repository.find_commit(id).unwrap());
    }
    last.unwrap().id().to_string()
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

    let builder = Engine::open(Config::new(path("second"))).unwrap();
    assert!(
        commit_tree(&builder, None, &hash).unwrap_err().headline().contains("lacks the commit")
    );
    builder.read_bundle::<Commit>(&path("bundle.tar")).unwrap();
    for engine in [builder, packager.afresh(&inputs, |_| {}).unwrap()] {
        let files = commit_tree(&engine, None, &hash).unwrap();
        assert_eq!(files.read(engine.store(), "f").unwrap(), b"new\n");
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
