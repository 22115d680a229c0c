//! `check --from --to`, on the project's own manifests.

use super::{PROJECT, request};
use crate::Request;

fn upgrade(request: &Request, from: &str, to: &str) -> String {
    let words = |set: &str| Vec::from_iter(set.split(',').map(String::from));
    match PROJECT.upgrade(request, &words(from), &words(to)) {
        Ok(upgrade) => format!("$ --from {from} --to {to}\n{upgrade}"),
        Err(error) => format!("$ --from {from} --to {to}\nerror: {error}\n"),
    }
}

#[test]
fn upgrades_between_stacks_and_versions() {
    let one_gpu = request(&PROJECT, "gfx1100");
    let any_gpu = Request::new(Vec::new());
    let transcript = [
        upgrade(&one_gpu, "trixie", "forky"),
        upgrade(&any_gpu, "forky", "llvm=22"),
        upgrade(&one_gpu, "forky", "forky"),
        upgrade(&one_gpu, "rocm=7.1,llvm=20", "rocm=10.1,llvm=23"),
        upgrade(&one_gpu, "trixie", "rocm=7.0"),
        upgrade(&one_gpu, "rocm=6.4,llvm=20", "llvm=22"),
        upgrade(&one_gpu, "forky", "7.2"),
    ];
    insta::assert_snapshot!(transcript.join("\n"));
}

#[test]
fn a_hint_is_a_change_to_the_new_set() {
    let request = request(&PROJECT, "gfx1100");
    let to = |set: &[&str]| {
        let set = Vec::from_iter(set.iter().map(ToString::to_string));
        PROJECT.upgrade(&request, &["llvm=20".into()], &set).unwrap().to.into_result()
    };
    let error = to(&["rocm=7.2"]).unwrap_err().to_string();
    assert!(error.contains("in `--to`, use ") && error.contains("`llvm=22`"), "{error}");
    assert!(to(&["rocm=7.2", "llvm=22"]).is_ok());
}
