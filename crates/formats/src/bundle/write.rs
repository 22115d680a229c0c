//! Wraps a code object in a compressed bundle, as `clang-offload-bundler -compress` does.

use md5::{Digest, Md5};
use rocsmith_diagnostic::{Error, Result};

use super::compressed;
use super::entry::MAGIC;
use super::error::check_size;

/// A bundle always has an empty entry for the host. No runtime looks at it, and naming the real
/// host would make the bytes differ between machines.
const HOST: &str = "host-x86_64-unknown-linux-gnu-";
const ALIGNMENT: usize = 4096;
const ZSTD: u16 = 1;
/// The levels above this take several times as long, to save a tenth.
const LEVEL: i32 = 12;

/// A bundle of `code_object` for `target_id`, compressed under a header of `version` 2 or 3.
pub fn compress(code_object: &[u8], target_id: &str, version: u16) -> Result<Vec<u8>> {
    let size_bytes = match version {
        2 => 4,
        3 => 8,
        _ => return Err(Error::bad_input(format!("cannot write a bundle of version {version}"))),
    };
    let device = format!("hipv4-amdgcn-amd-amdhsa--{target_id}");
    let mut plain = [MAGIC, &2_u64.to_le_bytes()].concat();
    for (id, size) in [(HOST, 0), (&device, code_object.len())] {
        plain.extend(
            [ALIGNMENT, size, id.len()].iter().flat_map(|&number| (number as u64).to_le_bytes()),
        );
        plain.extend(id.as_bytes());
    }
    plain.resize(ALIGNMENT, 0);
    plain.extend(code_object);
    check_size("the bundle", plain.len() as u64)?;

    let stream = zstd::bulk::compress(&plain, LEVEL)
        .map_err(|error| Error::failed("cannot compress a code object").reason(error))?;
    let mut bundle = [&compressed::MAGIC[..], &version.to_le_bytes(), &ZSTD.to_le_bytes()].concat();
    let total = bundle.len() + 2 * size_bytes + 8 + stream.len();
    for size in [total, plain.len()] {
        bundle.extend(&(size as u64).to_le_bytes()[..size_bytes]);
    }
    bundle.extend(&Md5::digest(&plain)[..8]);
    bundle.extend(stream);
    Ok(bundle)
}
