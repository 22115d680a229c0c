//! Fetching a code object from the memory of the process that names it.

use std::io::{self, Read, Seek, SeekFrom};

use rocsmith_engine::Digest;
use rocsmith_formats::bundle::{Entry, Image};
use rocsmith_sim::Executable;

use super::protocol::{Connection, MAX_BYTES, Message, Status, WANTS_BYTES};
use super::state::Server;
use crate::gpu::Gpu;
use crate::sync::lock;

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
    pub(super) fn executable(
        &self,
        gpu: &Gpu,
        connection: &mut Connection,
        address: u64,
        limit: u64,
    ) -> Result<Executable, Message> {
        let invalid = |error| Status::InvalidImage.because(error);
        let remote = Remote { connection, position: address, end: address.saturating_add(limit) };
        let bytes = match Image::open(remote).map_err(invalid)? {
            Image::CodeObject(bytes) => bytes,
            Image::Bundle(mut bundle) => {
                let Some(entry) = gpu.target_ids().find_map(|id| bundle.select(&id)) else {
                    let held: Vec<_> =
                        bundle.entries().iter().filter_map(Entry::target_id).collect();
                    return Err(no_binary(gpu, &held.join(", ")));
                };
                bundle.read(&entry).map_err(invalid)?
            }
        };
        let digest = Digest::of(&bytes);
        if let Some(executable) = lock(&self.executables).get(&digest) {
            return Ok(executable.clone());
        }
        let executable = Executable::new(bytes, self.disassembler.clone()).map_err(invalid)?;
        let object = executable.code_object();
        if !gpu.runs(object) {
            return Err(no_binary(gpu, object.target.as_deref().unwrap_or("another GPU")));
        }
        Ok(lock(&self.executables).entry(digest).or_insert(executable).clone())
    }
}

fn no_binary(gpu: &Gpu, held: &str) -> Message {
    Status::NoBinaryForGpu.because(format!("no code for {}; the image has: {held}", gpu.target_id))
}
