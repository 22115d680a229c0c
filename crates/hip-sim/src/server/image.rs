//! Getting the code object that a process names: from its memory, or from the file that holds it.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt};

use memmap2::{Mmap, MmapOptions};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::Digest;
use rocsmith_formats::bundle::{Bundle, Entry, Image, is_bundle};
use rocsmith_sim::Executable;

use super::protocol::{Connection, MAX_BYTES, Message, Status, WANTS_BYTES};
use super::state::Server;
use crate::gpu::Gpu;
use crate::sync::lock;

/// What tells one code object from another, so that each is parsed once.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Origin {
    Bytes(Digest),
    /// An image in a file as it was at a time, and the GPU that its code was chosen for.
    File {
        device: u64,
        inode: u64,
        changed: (i64, i64),
        offset: u64,
        target_id: String,
    },
}

/// A range of the process's memory. It ends early where the process has nothing mapped.
struct Remote<'a> {
    connection: &'a mut Connection,
    position: u64,
    end: u64,
}

impl Read for Remote<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.end.saturating_sub(self.position).min(buffer.len() as u64).min(MAX_BYTES);
        let words = vec![self.position, len];
        self.connection.send(&Message { code: WANTS_BYTES, words, bytes: Vec::new() })?;
        let count = self.connection.receive()?.bytes.as_slice().read(buffer)?;
        self.position = self.position.saturating_add(count as u64);
        Ok(count)
    }
}

impl Seek for Remote<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position = match to {
            SeekFrom::Start(address) => address,
            SeekFrom::Current(step) => self.position.saturating_add_signed(step),
            SeekFrom::End(step) => self.end.saturating_add_signed(step),
        };
        Ok(self.position)
    }
}

impl Server {
    /// The code for `gpu` in the image at `address`, which has at most `limit` bytes.
    pub(super) fn executable_in_memory(
        &self,
        gpu: &Gpu,
        connection: &mut Connection,
        address: u64,
        limit: u64,
    ) -> Result<Executable, Message> {
        let remote = Remote { connection, position: address, end: address.saturating_add(limit) };
        let bytes = match Image::open(remote).map_err(invalid)? {
            Image::CodeObject(bytes) => bytes,
            Image::Bundle(mut bundle) => {
                let entry = entry_for(gpu, &bundle)?;
                bundle.read(&entry).map_err(invalid)?
            }
        };
        self.parse_once(gpu, Origin::Bytes(Digest::of(&bytes)), || {
            Executable::new(bytes, self.disassembler.clone()).map_err(invalid)
        })
    }

    /// The code for `gpu` in the image at `offset` of a file that will not change. Unless it is
    /// compressed it is mapped, so the code of kernels that are never launched is never read.
    pub(super) fn executable_in_file(
        &self,
        gpu: &Gpu,
        mut file: &File,
        offset: u64,
    ) -> Result<Executable, Message> {
        let status = file.metadata().map_err(unreadable)?;
        let origin = Origin::File {
            device: status.dev(),
            inode: status.ino(),
            changed: (status.ctime(), status.ctime_nsec()),
            offset,
            target_id: gpu.target_id.clone(),
        };
        self.parse_once(gpu, origin, || {
            let disassembler = self.disassembler.clone();
            let mut start = [0; 32];
            let count = file.read_at(&mut start, offset).map_err(unreadable)?;
            let range = if is_bundle(&start[..count]) {
                file.seek(SeekFrom::Start(offset)).map_err(unreadable)?;
                let mut bundle = Bundle::open(file).map_err(invalid)?;
                let entry = entry_for(gpu, &bundle)?;
                if bundle.compression().is_some() {
                    let bytes = bundle.read(&entry).map_err(invalid)?;
                    return Executable::new(bytes, disassembler).map_err(invalid);
                }
                let first = offset.saturating_add(entry.offset());
                first..first.saturating_add(entry.size())
            } else {
                offset..status.len()
            };
            let bytes = map(file, range, status.len()).map_err(unreadable)?;
            Executable::borrowing(bytes, disassembler).map_err(invalid)
        })
    }

    fn parse_once(
        &self,
        gpu: &Gpu,
        origin: Origin,
        parse: impl FnOnce() -> Result<Executable, Message>,
    ) -> Result<Executable, Message> {
        let known = lock(&self.executables).get(&origin).cloned();
        let executable = known.map_or_else(parse, Ok)?;
        let object = executable.code_object();
        if !gpu.runs(object) {
            return Err(no_binary(gpu, object.target.as_deref().unwrap_or("another GPU")));
        }
        Ok(lock(&self.executables).entry(origin).or_insert(executable).clone())
    }
}

fn entry_for(gpu: &Gpu, bundle: &Bundle<impl Read + Seek>) -> Result<Entry, Message> {
    gpu.target_ids().find_map(|id| bundle.select(&id)).ok_or_else(|| {
        let held: Vec<_> = bundle.entries().iter().filter_map(Entry::target_id).collect();
        no_binary(gpu, &held.join(", "))
    })
}

fn map(file: &File, range: Range<u64>, file_len: u64) -> io::Result<Mmap> {
    if range.is_empty() || range.end > file_len {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    let len = (range.end - range.start) as usize;
    // SAFETY: The mapping is only read, and lies within the file. The stand-in names only a file that
    // is mounted read-only, or one that its own process is running and so could not survive a change to.
    unsafe { MmapOptions::new().offset(range.start).len(len).map(file) }
}

fn invalid(error: Error) -> Message {
    Status::InvalidImage.because(error)
}

fn unreadable(error: io::Error) -> Message {
    Status::InvalidImage.because(format!("cannot read the image from its file: {error}"))
}

fn no_binary(gpu: &Gpu, held: &str) -> Message {
    Status::NoBinaryForGpu.because(format!("no code for {}; the image has: {held}", gpu.target_id))
}
