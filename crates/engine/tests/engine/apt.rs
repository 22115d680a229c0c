//! A host's apt sources, and apt itself on a tiny signed archive whose index expired in 2024.

use std::fs;
use std::path::Path;

use rocsmith_engine::{AptRequest, HostSources, Proxies, Tree};

use crate::support::*;

fn request(archive: &Path) -> AptRequest {
    let mut request = AptRequest::new(folder_mirror(archive), ["demo"], "amd64", false);
    request.keyring = data("archive-key.asc");
    request
}

#[test]
fn packages_resolve_to_their_closure() {
    let world = World::new();
    let engine = world.engine();
    let index = engine.apt_update(&request(&data("archive"))).unwrap();
    let packages = index.resolve(&["tool"]).unwrap();
    let found: Vec<_> = packages.iter().map(|it| format!("{} {}", it.name, it.version)).collect();
    assert_eq!(found, ["ash 3", "libtool++1 1.0+dfsg-1", "tool 1:2.0-1"]);
    assert_eq!(packages[2].file, pin("pool/tool.deb", b"tool"));
    assert_eq!(index.resolve(&["extra"]).unwrap().len(), 1);
    fails(index.resolve(&["too."]), &["Unable to locate package too."]);
    fails(index.resolve(&["broken"]), &["cannot resolve broken", "absent"]);
    fails(index.resolve(&["--help"]), &["not the name of a Debian package"]);

    let files = [pin("pool/t/tool_2.0-1.dsc", b"dsc"), pin("pool/t/tool_2.0.orig.tar.gz", b"orig")];
    assert_eq!(index.sources("tool").unwrap()[0].files, files);
    fails(index.sources("extra"), &["no source package `extra`"]);
}

#[test]
fn an_index_that_cannot_be_trusted_is_refused() {
    let world = World::new();
    let engine = world.engine();
    let archive = world.path("archive");
    let copy = Tree::from_folder(engine.store(), &data("archive")).unwrap();
    copy.materialise(engine.store(), &archive).unwrap();
    let refused = |change: fn(&mut AptRequest), parts: &[&str]| {
        let mut request = request(&archive);
        change(&mut request);
        fails(engine.apt_update(&request), parts);
    };
    refused(|it| it.check_valid_until = true, &["is expired", "up to date"]);
    refused(|it| it.keyring = data("other-key.asc"), &["not signed", "other-key.asc"]);
    refused(|it| it.keyring = data("absent.gpg"), &["debian-archive-keyring"]);

    let packages = archive.join("dists/demo/main/binary-amd64/Packages");
    fs::write(&packages, fs::read_to_string(&packages).unwrap().replace("ash", "zsh")).unwrap();
    refused(|_| {}, &["Hash Sum mismatch"]);

    fs::remove_file(archive.join("dists/demo/InRelease")).unwrap();
    write(&archive.join("dists/demo/Release"), "Suite: demo\nComponents: main\n");
    refused(|_| {}, &["is not signed", "only indexes signed by"]);
}

#[test]
fn a_host_without_apt_is_told_what_needs_it() {
    match child_engine() {
        Some((engine, _)) => {
            fails(engine.apt_update(&request(&data("archive"))), &["`update` needs apt"]);
        }
        None => World::new().run_child("export PATH=/nowhere"),
    }
}

fn host(files: &[(&str, &str)]) -> HostSources {
    let world = World::new();
    files.iter().for_each(|(name, text)| write(&world.path("etc/apt").join(name), text));
    HostSources::read(&world.path(""))
}

#[test]
fn debian_mirrors_are_picked_from_the_hosts_sources() {
    let one_line = "\u{feff}deb http://a.example.org/debian/ trixie main contrib # ours\r\n\
        deb http://a.example.org/debian trixie-updates main\n\
        # deb http://off.example.org/debian trixie main\n\
        deb-src http://source.example.org/debian trixie main\n\
        deb http://a.example.org/debian-security trixie-security main\n\
        deb [arch=amd64 signed-by=/k/vendor.gpg] http://vendor.example.org/debian trixie main\n\
        deb http://vendor.example.org/apt trixie main\n\
        deb cdrom:[Debian]/ trixie main";
    let key = "Components: main\nSigned-By: /k/debian-archive-keyring.gpg";
    let stanzas = format!(
        "Types: deb deb-src\n# why\nURIs: https://b.example.org/repo\nSuites: sid\n{key}\n\n\
         Types: deb\nURIs: http://off.example.org/debian\nSuites: sid\nenabled: No\n{key}\n\n\
         Types: deb\nURIs: mirror+file:///etc/apt/mirrors/debian.list\nSuites: forky\n{key}\n"
    );
    let found = host(&[
        ("sources.list", one_line),
        ("sources.list.d/debian.sources", &stanzas),
        ("sources.list.d/old.list.save", "deb http://off.example.org/debian trixie main"),
        ("mirrors/debian.list", "# near\nhttps://c.example.org/debian\tpriority:1\n"),
    ]);
    assert_eq!(
        format!("{:?}", found.mirrors),
        "[http://a.example.org/debian, https://b.example.org/repo, https://c.example.org/debian]"
    );
    assert_eq!(host(&[("sources.list", "deb http://example.org/proxy sid main")]).mirrors.len(), 1);
    assert_eq!(host(&[]), HostSources::default());
}

#[test]
fn the_hosts_apt_proxy_is_found() {
    let flat = r#"Acquire::http::Proxy "http://example.org:3142/";"#;
    for (settings, found) in [
        (flat, true),
        (r#"Acquire { Retries "3"; HTTP { Proxy "http://example.org:3142"; }; };"#, true),
        (&format!("// {flat}\n/* {flat} */"), false),
        (&format!("{flat}\nAcquire::http::Proxy \"DIRECT\";"), false),
        (r#"Acquire::http::Proxy::example.org "http://example.org:3142";"#, false),
        ("Acquire::http::Proxy \"", false),
    ] {
        let expected = found.then(|| "http://example.org:3142".parse().unwrap());
        assert_eq!(host(&[("apt.conf.d/01proxy", settings)]).http_proxy, expected, "{settings}");
    }
}

#[test]
fn a_vendors_archive_is_not_taken_for_a_debian_mirror() {
    let ubuntu = ("../os-release", "ID=linuxmint\nID_LIKE=\"ubuntu debian\"\n");
    let debian = ("../os-release", "ID=debian\n");
    let browser = "deb [arch=amd64] https://example.org/linux/browser/deb/ stable main";
    let at_debians_path = "deb https://example.org/debian bookworm main";
    let with_debians_key =
        "deb [signed-by=/k/debian-archive-keyring.gpg] https://example.org/debian sid main";
    for (system, line, is_mirror) in [
        (ubuntu, browser, false),
        (debian, browser, false),
        (ubuntu, at_debians_path, false),
        (debian, at_debians_path, true),
        (ubuntu, with_debians_key, true),
    ] {
        let found = host(&[system, ("sources.list", line)]).mirrors;
        assert_eq!(!found.is_empty(), is_mirror, "{line} on {system:?}");
    }
}

#[test]
fn the_origin_of_a_downloaded_index_says_whose_archive_it_is() {
    let sources = "deb https://example.org/debian stable main\n\
                   deb https://me:secret@example.org:8443/our_proxy/ stable main";
    let found = host(&[
        ("sources.list", sources),
        ("../../var/lib/apt/lists/example.org_debian_dists_stable_InRelease", "Origin: Vendor\n"),
        (
            "../../var/lib/apt/lists/example.org:8443_our%5fproxy_dists_stable_InRelease",
            "Origin: Debian\n",
        ),
    ]);
    assert_eq!(format!("{:?}", found.mirrors), "[https://example.org:8443/our_proxy]");
}

#[test]
fn the_environments_proxy_serves_the_scheme_that_apt_has_none_for() {
    let environment = Proxies {
        http: Some("http://environment.example.org".into()),
        https: Some("environment.example.org:3128".into()),
        exceptions: "near.example.org".into(),
    };
    let apt = host(&[("apt.conf", r#"Acquire::http::Proxy "http://apt.example.org/";"#)]);
    let both = Proxies { http: Some("http://apt.example.org/".into()), ..environment.clone() };
    assert_eq!(apt.proxies(environment.clone()), Some(both));
    assert_eq!(host(&[]).proxies(environment), None);
}
