//! One process and its simulated GPUs.

use std::collections::BTreeMap;
use std::io;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rocsmith_diagnostic::Error;
use rocsmith_formats::code_object::Kernel;
use rocsmith_sim::{Checks, Config, Device, Executable, Memory};

use super::launches::{Launches, Loaded};
use super::protocol::{self, Connection, Message, Reply, Status, garbled};
use super::state::{Activity, Server};
use super::supervisor::Supervisor;

struct Session<'a> {
    server: &'a Server,
    supervisor: Option<&'a dyn Supervisor>,
    connection: Connection,
    /// One for each of the server's GPUs.
    devices: Vec<Arc<Device>>,
    modules: BTreeMap<u64, Arc<Loaded>>,
    modules_loaded: u64,
    launches: Launches<'a>,
}

/// Answers requests until the connection ends.
pub(super) fn serve(
    server: &Server,
    stream: UnixStream,
    checks: Checks,
    supervisor: Option<&dyn Supervisor>,
    activity: &Mutex<Activity>,
) -> io::Result<()> {
    let mut connection = Connection::new(stream);
    let greeting = connection.receive()?;
    if (greeting.code, &greeting.words[..]) != (protocol::DESCRIBE, &[protocol::VERSION]) {
        let reason = "the stand-in is from another version of rocsmith";
        return connection.send(&Status::NoDevice.because(reason));
    }
    let config = Config { checks, ..server.config.clone() };
    let devices = match Device::several(&config, server.gpus.len()) {
        Ok(devices) => Vec::from_iter(devices.into_iter().map(Arc::new)),
        Err(error) => return connection.send(&Status::NoDevice.because(error)),
    };
    let memory = devices[0].memory();
    connection.send(&Message::success(vec![memory.base(), memory.size(), devices.len() as u64]))?;
    connection.send_descriptor(memory.fd().ok_or(io::ErrorKind::Unsupported)?)?;
    for gpu in &server.gpus {
        let words = [server.config.memory_bytes].into_iter().chain(gpu.figures().map(u64::from));
        let text = format!("{}\n{} (simulated)", gpu.target_id, gpu.processor.device.name);
        connection
            .send(&Message { bytes: text.into_bytes(), ..Message::success(words.collect()) })?;
    }
    let mut session = Session {
        server,
        supervisor,
        connection,
        devices,
        modules: BTreeMap::new(),
        modules_loaded: 0,
        launches: Launches::new(server, supervisor, activity),
    };
    loop {
        let request = session.connection.receive()?;
        let reply = match (request.code, &request.words[..]) {
            (protocol::SYMBOLS, &[module]) => session.list_symbols(module),
            _ => session.answer(&request).map(Message::success),
        };
        session.connection.send(&reply.unwrap_or_else(|refusal| refusal))?;
    }
}

impl Session<'_> {
    fn answer(&mut self, request: &Message) -> Reply {
        // Any device's handle will do for a request that names none.
        let memory = self.devices[0].memory();
        let text = || String::from_utf8_lossy(&request.bytes);
        match (request.code, &request.words[..]) {
            (protocol::ALLOCATE, &[gpu, size, host_writes]) => {
                let memory = self.device(gpu)?.memory();
                let total = memory.used().saturating_add(size);
                if self.supervisor.is_some_and(|supervisor| !supervisor.may_hold(total)) {
                    return Err(Status::OutOfMemory.quietly());
                }
                let address = match host_writes {
                    0 => memory.alloc(size, &text()),
                    _ => memory.alloc_host(size, &text()),
                };
                address.map(|address| vec![address]).map_err(|_| Status::OutOfMemory.quietly())
            }
            (protocol::FREE, &[address]) => done(memory.free(address)),
            (protocol::FORGET, &[gpu, address, size]) => {
                done(forget(self.device(gpu)?.memory(), address, size))
            }
            (protocol::USED, &[gpu]) => Ok(vec![self.device(gpu)?.memory().used()]),
            (protocol::ALIAS, &[address, size, target]) => {
                done(memory.alias(address..address.saturating_add(size), target, &text()))
            }
            (protocol::PEER, &[gpu, peer, allowed]) => {
                self.device(gpu)?.memory().set_peer_access(peer as usize, allowed != 0);
                Ok(Vec::new())
            }
            (protocol::ACCESS, &[address, pitch, width, count, write]) => {
                let starts = self.rows(address, pitch, width, count)?;
                if write != 0 {
                    for start in starts {
                        memory.mark_written(start..start + width).map_err(invalid_value)?;
                    }
                }
                Ok(Vec::new())
            }
            (protocol::COPY, &[to, to_pitch, from, from_pitch, width, count]) => {
                let targets = self.rows(to, to_pitch, width, count)?;
                let sources = self.rows(from, from_pitch, width, count)?;
                for (to, from) in targets.zip(sources) {
                    memory.copy(to, from, width).map_err(invalid_value)?;
                }
                Ok(Vec::new())
            }
            (protocol::LOAD, &[gpu, address, limit]) => {
                let target = self.server.gpus.get(gpu as usize).ok_or_else(garbled)?;
                let executable = self.server.executable_in_memory(
                    target,
                    &mut self.connection,
                    address,
                    limit,
                )?;
                self.load(gpu, &executable)
            }
            (protocol::LOAD_FILE, &[gpu, offset]) => {
                let target = self.server.gpus.get(gpu as usize).ok_or_else(garbled)?;
                let file = self.connection.receive_file().map_err(|_| garbled())?;
                self.load(gpu, &self.server.executable_in_file(target, &file, offset)?)
            }
            (protocol::UNLOAD, [module]) => {
                self.modules.remove(module).ok_or_else(unknown_module)?;
                Ok(Vec::new())
            }
            (protocol::KERNEL, &[module]) => self.describe_kernel(module, &text()),
            (protocol::VARIABLE, &[module]) => {
                let range = self.module(module)?.module.symbol(&text());
                let range = range.ok_or_else(|| Status::NotFound.quietly())?;
                Ok(vec![range.start, range.end.saturating_sub(range.start)])
            }
            (protocol::LAUNCH, [module, words @ ..]) => {
                let loaded = self.module(*module)?.clone();
                self.launches.start(loaded, words, &request.bytes)
            }
            (protocol::AWAIT, &[launch, microseconds]) => {
                self.launches.wait_for(launch, Duration::from_micros(microseconds))
            }
            _ => Err(garbled()),
        }
    }

    /// Where each row starts, if all of them lie in one allocation.
    fn rows(
        &self,
        address: u64,
        pitch: u64,
        width: u64,
        count: u64,
    ) -> Result<impl Iterator<Item = u64> + use<>, Message> {
        let Some(allocation) = self.devices[0].memory().allocation(address) else {
            return Err(Status::InvalidValue.because(format!("{address:#x} is in no allocation")));
        };
        let span = count.saturating_sub(1).saturating_mul(pitch).saturating_add(width);
        let start = allocation.range.start;
        let end = allocation.range.end;
        if span > end - address || !(1..=pitch).contains(&width) {
            return Err(Status::InvalidValue.because(format!(
                "{span} bytes at offset {} go past the end of {} bytes of {}",
                address - start,
                end - start,
                allocation.label
            )));
        }
        Ok((0..count).map(move |row| address + row * pitch))
    }

    fn load(&mut self, gpu: u64, executable: &Executable) -> Reply {
        let device = self.device(gpu)?.clone();
        let module = device.load_executable(executable);
        let module = module.map_err(|error| Status::InvalidImage.because(error))?;
        self.modules_loaded += 1;
        self.modules.insert(self.modules_loaded, Arc::new(Loaded { device, module }));
        Ok(vec![self.modules_loaded])
    }

    fn device(&self, gpu: u64) -> Result<&Arc<Device>, Message> {
        self.devices.get(gpu as usize).ok_or_else(garbled)
    }

    fn module(&self, id: u64) -> Result<&Arc<Loaded>, Message> {
        self.modules.get(&id).ok_or_else(unknown_module)
    }

    fn list_symbols(&self, module: u64) -> Result<Message, Message> {
        let names = self.module(module)?.module.code_object().data_symbols.keys();
        let bytes = names.flat_map(|name| name.bytes().chain([0])).collect();
        Ok(Message { bytes, ..Message::default() })
    }

    fn describe_kernel(&self, module: u64, name: &str) -> Reply {
        let object = self.module(module)?.module.code_object();
        let Kernel { metadata, descriptor, .. } =
            object.kernels.get(name).ok_or_else(|| Status::NotFound.quietly())?;
        let explicit = metadata.args.iter().filter(|argument| !argument.is_hidden());
        let layout = explicit.flat_map(|argument| [argument.offset, argument.size]);
        // HIP reads these two flags from the metadata, which has them only from version 5 on.
        let needs_whole_workgroups = object.version >= 5 && metadata.uniform_workgroups == 1;
        let spans_two_units = object.version >= 5 && descriptor.workgroup_processor_mode;
        let needs = [
            descriptor.lds_bytes,
            descriptor.scratch_bytes,
            descriptor.kernarg_bytes,
            metadata.vgpr_count,
            metadata.sgpr_count,
            descriptor.wavefront_size,
            metadata.max_workgroup_size,
            needs_whole_workgroups.into(),
            spans_two_units.into(),
            metadata.has_argument("hidden_hostcall_buffer").into(),
            metadata.has_argument("hidden_heap_v1").into(),
        ];
        Ok(needs.into_iter().chain(layout).map(u64::from).collect())
    }
}

/// Makes bytes count as never written, by copying fresh ones over them. That goes in pieces, since
/// the GPU may have no room for as many again.
fn forget(memory: &Memory, address: u64, size: u64) -> Result<(), Error> {
    const PIECE: u64 = 64 << 10;
    let fresh = memory.alloc(size.min(PIECE), "fresh memory")?;
    let mut copied = Ok(());
    for offset in (0..size).step_by(PIECE as usize) {
        copied = memory.copy(address + offset, fresh, PIECE.min(size - offset));
        if copied.is_err() {
            break;
        }
    }
    copied.and(memory.free(fresh))
}

fn done(result: Result<(), Error>) -> Reply {
    result.map_err(invalid_value)?;
    Ok(Vec::new())
}

fn invalid_value(error: Error) -> Message {
    Status::InvalidValue.because(error)
}

fn unknown_module() -> Message {
    Status::InvalidHandle.because("the module has been unloaded")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn more_than_half_of_the_memory_can_be_forgotten() {
        let device = Device::new(Config { memory_bytes: 1 << 20, ..Config::default() }).unwrap();
        let memory = device.memory();
        let size = 700_001;
        let address = memory.alloc(size, "a graph's memory").unwrap();
        memory.write(address, &vec![7; size as usize]).unwrap();

        forget(memory, address, size).unwrap();
        let mut bytes = vec![1; size as usize];
        memory.read(address, &mut bytes).unwrap();
        assert!(bytes.iter().all(|&byte| byte == 0));
        assert_eq!(memory.used(), size);
    }
}
