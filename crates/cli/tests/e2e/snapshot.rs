//! Hosts whose mirrors lack the locked files, with a stand-in for Debian's snapshot archive on the
//! loopback interface.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use rocsmith_engine::Pinned;

use crate::mirror::{FIRST_FILE, Serves, mirror};
use crate::support::{LIBRARY, ONE_KERNEL, Ran, Workspace, differences, stack};

/// A command that downloads only [`FIRST_FILE`].
const SMALL_DOWNLOAD: &str = "patch check --component device-libs";

/// Has all that a build needs, from the shared cache, but only for two days from the date of its
/// index. [`FIRST_FILE`] is new in that index, so it is imported a little after that date.
struct Archive {
    url: String,
    /// The status of each answer so far.
    statuses: Arc<Mutex<Vec<u16>>>,
}

impl Archive {
    fn start() -> Self {
        let files = stack().downloads().unwrap();
        stack().engine().fetch(&files).unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let statuses = Arc::<Mutex<Vec<u16>>>::default();
        let log = statuses.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                // A client that has failed hangs up on its other downloads.
                let _ = answer(&stream, &files, &mut log.lock().unwrap());
            }
        });
        Self { url, statuses }
    }

    fn count(&self, status: u16) -> usize {
        self.statuses.lock().unwrap().iter().filter(|each| **each == status).count()
    }
}

fn answer(mut stream: &TcpStream, files: &[Pinned], statuses: &mut Vec<u16>) -> io::Result<()> {
    let lines = BufReader::new(stream).lines().map_while(Result::ok);
    let head: String = lines.take_while(|line| !line.is_empty()).collect();
    let path = head.split(' ').nth(1).unwrap_or_default().replace("%2b", "+");
    let stored_at = |file: &Pinned| format!("/file/{}/{}", file.digest.hex(), file.name());

    let (status, header, body) = if statuses.len() == 1 {
        (429, "Retry-After: 1".to_owned(), Vec::new())
    } else if let Some(file) = files.iter().find(|file| is_in_import(file, &path)) {
        (302, format!("Location: {}", stored_at(file)), Vec::new())
    } else if let Some(file) = files.iter().find(|file| stored_at(file) == path) {
        let body = stack().engine().store().read(&file.digest).unwrap();
        (200, format!("Content-Length: {}", body.len()), body)
    } else {
        (404, "Content-Length: 0".to_owned(), Vec::new())
    };
    statuses.push(status);
    write!(stream, "HTTP/1.0 {status} \r\n{header}\r\n\r\n")?;
    stream.write_all(&body)
}

/// Whether `path` names `file` at a time when the archive has it.
fn is_in_import(file: &Pinned, path: &str) -> bool {
    let asked = path.strip_prefix("/archive/debian/").and_then(|rest| rest.split_once('/'));
    let Some((time, path)) = asked else { return false };
    let after_index = |hours: u64| {
        let date = file.index_dates[0] + std::time::Duration::from_hours(hours);
        date.format("%Y%m%dT%H%M%SZ").to_string()
    };
    let imported = after_index(if file.path.starts_with(FIRST_FILE) { 1 } else { 0 });
    path == file.path && *imported <= *time && *time < *after_index(48)
}

/// Runs the program with an empty cache, on a host whose only apt sources are `sources`.
fn on_host(work: &Workspace, sources: &str, snapshot: &str, line: &str) -> Ran {
    work.write("etc/apt/sources.list", sources);
    work.write("etc/passwd", "root:x:0:0::/:/bin/sh\n");
    let mut command = work.with_mounts(&format!("mount --bind etc /etc; rocsmith {line}"));
    command.env("ROCSMITH_CACHE", "cache").env("ROCSMITH_SNAPSHOT", snapshot);
    Ran::of(command.env_remove("ROCSMITH_MIRROR"))
}

#[test]
fn the_first_build_works_on_a_host_with_no_apt_sources() {
    let archive = Archive::start();
    let work = Workspace::new();
    let build = format!("build --target gfx1100 --types {ONE_KERNEL}");
    let ran = on_host(&work, "", &archive.url, &build).succeeds(&["simulated  passed"]);
    assert_eq!(ran.stderr.matches("using the snapshot archive").count(), 1, "{}", ran.stderr);
    assert_eq!([archive.count(404), archive.count(429)], [1, 1]);

    let with_mirror = Workspace::new();
    with_mirror.build(ONE_KERNEL, "--tuning best --run none").succeeds(&[]);
    assert_eq!(differences(&work.files(LIBRARY), &with_mirror.files(LIBRARY)), [""; 0]);
}

#[test]
fn the_archive_is_asked_only_for_what_the_hosts_mirrors_lack() {
    for (serves, downloads) in [(Serves::Whole, 0), (Serves::Nothing, 1)] {
        let archive = Archive::start();
        let sources = format!("deb {} forky main", mirror(serves));
        on_host(&Workspace::new(), &sources, &archive.url, SMALL_DOWNLOAD).succeeds(&[]);
        assert_eq!(archive.count(200), downloads);
    }
}

#[test]
fn with_named_mirrors_the_archive_is_asked_only_if_it_is_one_of_them() {
    let archive = Archive::start();
    let work = Workspace::new();
    let named = format!("{SMALL_DOWNLOAD} --mirror {}", mirror(Serves::Nothing));
    on_host(&work, "", &archive.url, &named).fails(1, &["HTTP 404", "--mirror snapshot"]);
    let both = format!("{named} --mirror snapshot");
    on_host(&work, "", "none", &both).fails(1, &["HTTP 404", "ROCSMITH_SNAPSHOT"]);
    on_host(&work, "", "none", SMALL_DOWNLOAD)
        .fails(1, &["no mirror is known", "ROCSMITH_SNAPSHOT"]);
    on_host(&work, "", "off", SMALL_DOWNLOAD).fails(2, &["`ROCSMITH_SNAPSHOT` is not the address"]);
    assert!(archive.statuses.lock().unwrap().is_empty());
    on_host(&work, "", &archive.url, &both).succeeds(&[]);
}

#[test]
fn the_files_of_a_lock_without_dates_are_found() {
    let archive = Archive::start();
    let work = Workspace::new().with_data();
    let name = "data/manifests/locks/forky.toml";
    let lock = work.read(name).replace("format = 2", "format = 1");
    let lines = lock.split_inclusive('\n').filter(|line| !line.starts_with("dates = "));
    work.write(name, String::from_iter(lines));
    on_host(&work, "", &archive.url, &format!("{SMALL_DOWNLOAD} --data data")).succeeds(&[]);
    assert_eq!(archive.count(200), 1);
}
