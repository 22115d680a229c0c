//! A Debian mirror on the loopback interface, served from the shared cache.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use rocsmith_engine::Pinned;

use crate::support::stack;

/// The start of the path of the device libraries' source: small, and the first that a build needs.
pub(crate) const FIRST_FILE: &str = "pool/main/r/rocm-llvm/";

/// What a mirror does with [`FIRST_FILE`]. It serves all others as they are.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Serves {
    Whole,
    Nothing,
    OneWrongByte,
    Half,
}

/// Starts a mirror that has all that a build needs, and returns its URL.
pub(crate) fn mirror(serves: Serves) -> String {
    let files = stack().downloads().unwrap();
    stack().engine().fetch(&files).unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            // A client that has failed hangs up on its other downloads.
            let _ = answer(&stream, &files, serves);
        }
    });
    url
}

fn answer(mut stream: &TcpStream, files: &[Pinned], serves: Serves) -> std::io::Result<()> {
    let lines = BufReader::new(stream).lines().map_while(Result::ok);
    let head: String = lines.take_while(|line| !line.is_empty()).collect();
    // It serves as the proxy of that host too.
    let head = head.replace("%2b", "+").replacen("GET http://mirror.invalid", "GET ", 1);
    let serves = if head.contains(FIRST_FILE) { serves } else { Serves::Whole };
    let file = files.iter().find(|file| head.starts_with(&format!("GET /{} ", file.path)));
    let Some(file) = file.filter(|_| serves != Serves::Nothing) else {
        return stream.write_all(b"HTTP/1.0 404 Not Found\r\n\r\n");
    };
    let mut body = stack().engine().store().read(&file.digest).unwrap();
    write!(stream, "HTTP/1.0 200 OK\r\nContent-Length: {}\r\n\r\n", body.len())?;
    match serves {
        Serves::OneWrongByte => body[100] ^= 1,
        Serves::Half => body.truncate(body.len() / 2),
        Serves::Whole | Serves::Nothing => {}
    }
    stream.write_all(&body)
}
