//! Downloads a suite's index from the first mirror that has one with a good signature.

use std::io::{BufReader, Read};

use deb822_fast::{Deb822, Paragraph};
use rocsmith_diagnostic::{Cause, Error, IoContext, Result};
use rocsmith_engine::{Downloader, Engine, Mirror, Pinned, check_relative, no_mirror_error};

use crate::openpgp::Keyring;
use crate::release::Release;

/// The size of the largest index, uncompressed. Debian's are about 60 MB.
const MAX_INDEX_BYTES: u64 = 1 << 30;

/// The forms of an index, the most preferred first.
const EXTENSIONS: [&str; 5] = [".xz", ".zst", ".gz", ".bz2", ""];

/// Which indexes are trusted.
#[derive(Debug, Clone)]
pub struct Trust {
    /// The keys that may have signed them.
    pub keyring: Keyring,
    /// Whether to refuse an index that is past its `Valid-Until` date.
    pub check_valid_until: bool,
}

/// Calls `visit` with each stanza of the index `name` of `suite`, such as `main/source/Sources`.
pub(crate) fn read_index(
    engine: &Engine,
    trust: &Trust,
    suite: &str,
    name: &str,
    mut visit: impl FnMut(Paragraph) -> Result<()>,
) -> Result<Release> {
    let _stage = engine.progress().stage(format!("read {name} of {suite}"), 0);
    let (release, file, extension) = download_index(engine, trust, suite, name)?;

    let compressed = BufReader::new(engine.open_pinned(&file)?);
    let text: Box<dyn Read> = match extension {
        ".xz" => Box::new(liblzma::bufread::XzDecoder::new_multi_decoder(compressed)),
        ".zst" => Box::new(zstd::Decoder::with_buffer(compressed).at("read", &file.path)?),
        ".gz" => Box::new(flate2::bufread::MultiGzDecoder::new(compressed)),
        ".bz2" => Box::new(bzip2::bufread::MultiBzDecoder::new(compressed)),
        _ => Box::new(compressed),
    };
    let unreadable = || Error::failed(format!("cannot read {name} of {suite}"));
    let mut text = text.take(MAX_INDEX_BYTES);
    for stanza in Deb822::iter_paragraphs_from_reader(BufReader::new(&mut text)) {
        visit(stanza.map_err(|error| unreadable().reason(error))?)?;
    }
    if text.limit() == 0 {
        return Err(unreadable().reason("it is larger than the limit of 1 GiB"));
    }
    Ok(release)
}

/// Returns the suite's `Release` file, the index in the store, and the index's extension.
pub(crate) fn download_index(
    engine: &Engine,
    trust: &Trust,
    suite: &str,
    name: &str,
) -> Result<(Release, Pinned, &'static str)> {
    check_relative(&format!("dists/{suite}/{name}"))?;
    let mut error = Error::failed(format!("cannot read the index of {suite}"));
    if engine.config().offline {
        return Err(error.reason("it needs the network").hint(Cause::NeedsNetwork));
    }
    if engine.config().mirrors.is_empty() {
        return Err(no_mirror_error().context(error.headline()));
    }
    for mirror in &engine.config().mirrors {
        let failure = match download_index_from(engine, mirror, trust, suite, name) {
            Ok(found) => return Ok(found),
            Err(failure) => failure,
        };
        engine.progress().message(format!("{mirror}: {suite}: {}", failure.headline()));
        error = error.reason(format!("{mirror}: {}", failure.headline()));
        error = failure.reasons().iter().fold(error, Error::reason);
        error = error.hints_of(&failure);
    }
    Err(error)
}

fn download_index_from(
    engine: &Engine,
    mirror: &Mirror,
    trust: &Trust,
    suite: &str,
    name: &str,
) -> Result<(Release, Pinned, &'static str)> {
    let stage = engine.progress().byte_stage(format!("download {name} of {suite}"), 0);
    let downloader = Downloader::new(engine, &stage, std::slice::from_ref(mirror));
    let text = signed_release(engine, &downloader, &trust.keyring, suite)?;
    let release = Release::parse(suite, &text, trust.check_valid_until)?;

    let mut error = Error::failed(format!("its Release file lists no {name}"));
    for extension in EXTENSIONS {
        for file in release.places(&format!("{name}{extension}"))? {
            if engine.store().verify(&file.digest) {
                return Ok((release, file, extension));
            }
            match downloader.get(&file)? {
                Ok(_) => return Ok((release, file, extension)),
                // A `Release` file also lists forms of an index that no mirror has.
                Err(undelivered) if undelivered.is_absent() => error = undelivered.error(),
                Err(undelivered) => {
                    return Err(undelivered.error_for(&file.digest, "the Release file"));
                }
            }
        }
    }
    Err(error)
}

/// The signed text of `InRelease`, or else `Release` if `Release.gpg` is its signature.
fn signed_release(
    engine: &Engine,
    downloader: &Downloader<'_>,
    keyring: &Keyring,
    suite: &str,
) -> Result<String> {
    let download = |name: &str| match downloader.get_unpinned(&format!("dists/{suite}/{name}"))? {
        Ok(digest) => engine.store().read(&digest).map(Some),
        Err(undelivered) if undelivered.is_absent() => Ok(None),
        Err(undelivered) => Err(undelivered.error()),
    };
    let verified = if let Some(message) = download("InRelease")? {
        keyring.verify_cleartext(&message)
    } else if let Some(release) = download("Release")? {
        let text = String::from_utf8_lossy(&release).into_owned();
        let signatures = download("Release.gpg")?.unwrap_or_default();
        keyring.verify(&text, &signatures).and(Ok(text))
    } else {
        return Err(Error::failed(format!("it has no suite {suite}")));
    };
    verified.map_err(|fault| {
        Error::failed("its Release file is not signed by a trusted key")
            .reason(fault)
            .hint(Cause::UntrustedIndex { keyring: keyring.name().to_owned() })
    })
}
