//! One process and its simulated GPU.

use std::collections::BTreeMap;
use std::io;
use std::os::unix::net::UnixStream;
use std::sync::Mutex;

use rocsmith_diagnostic::Error;
use rocsmith_sim::{Checks, Config, Device, Fault, FaultKind, Launch, Memory, Module};

use super::predictions::predict;
use super::protocol::{self, Connection, Message, Status};
use super::state::{Activity, Server};
use super::supervisor::Supervisor;
use crate::sync::lock;

/// The words of a successful reply, or the whole of a refusal.
type Reply = Result<Vec<u64>, Message>;

struct Session<'a> {
    server: &'a Server,
    supervisor: Option<&'a dyn Supervisor>,
    activity: &'a Mutex<Activity>,
    connection: Connection,
    device: Device,
    modules: BTreeMap<u64, Module>,
    modules_loaded: u64,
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
        let reason = "the HIP stand-in is from another version of rocsmith";
        return connection.send(&Status::NoDevice.because(reason));
    }
    let device = match Device::new(Config { checks, ..server.config.clone() }) {
        Ok(device) => device,
        Err(error) => return connection.send(&Status::NoDevice.because(error)),
    };
    connection.send(&description(server, &device))?;
    connection.send_descriptor(device.memory().fd().ok_or(io::ErrorKind::Unsupported)?)?;
    let modules = BTreeMap::new();
    let mut session =
        Session { server, supervisor, activity, connection, device, modules, modules_loaded: 0 };
    loop {
        let request = session.connection.receive()?;
        let reply = match session.answer(&request) {
            Ok(words) => Message::success(words),
            Err(refusal) => refusal,
        };
        session.connection.send(&reply)?;
    }
}

fn description(server: &Server, device: &Device) -> Message {
    let memory = device.memory();
    let processor = &server.gpu.processor;
    let mut words = vec![memory.base(), memory.size(), server.config.memory_bytes];
    let limits = [processor.multiprocessors(), processor.lds_bytes, processor.default_wave_size];
    words.extend(limits.map(u64::from));
    let text = format!("{}\n{} (simulated)", server.gpu.target_id, processor.device.name);
    Message { bytes: text.into_bytes(), ..Message::success(words) }
}

impl Session<'_> {
    fn answer(&mut self, request: &Message) -> Reply {
        let memory = self.device.memory();
        let text = || String::from_utf8_lossy(&request.bytes);
        match (request.code, &request.words[..]) {
            (protocol::ALLOCATE, &[size, host_writes]) => {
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
            (protocol::FORGET, &[address, size]) => done(forget(memory, address, size)),
            (protocol::USED, []) => Ok(vec![memory.used()]),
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
            (protocol::LOAD, &[address, limit]) => self.load(address, limit),
            (protocol::UNLOAD, [module]) => {
                self.modules.remove(module).ok_or_else(unknown_module)?;
                Ok(Vec::new())
            }
            (protocol::KERNEL, &[module]) => self.describe_kernel(module, &text()),
            (protocol::VARIABLE, &[module]) => {
                let range = self.module(module)?.symbol(&text());
                let range = range.ok_or_else(|| Status::NotFound.quietly())?;
                Ok(vec![range.start, range.end.saturating_sub(range.start)])
            }
            (protocol::LAUNCH, &[module, ref shape @ .., name_len]) => {
                let (name, kernarg) =
                    request.bytes.split_at_checked(name_len as usize).ok_or_else(garbled)?;
                self.launch(module, &String::from_utf8_lossy(name), shape, kernarg)
            }
            (protocol::TRAITS, []) => Ok(self.server.gpu.traits().map(u64::from).to_vec()),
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
        let Some(allocation) = self.device.memory().allocation(address) else {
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

    fn load(&mut self, address: u64, limit: u64) -> Reply {
        let executable = self.server.executable(&mut self.connection, address, limit)?;
        let module = self.device.load_executable(&executable);
        let module = module.map_err(|error| Status::InvalidImage.because(error))?;
        self.modules_loaded += 1;
        self.modules.insert(self.modules_loaded, module);
        Ok(vec![self.modules_loaded])
    }

    fn module(&self, id: u64) -> Result<&Module, Message> {
        self.modules.get(&id).ok_or_else(unknown_module)
    }

    fn describe_kernel(&self, module: u64, name: &str) -> Reply {
        let object = self.module(module)?.code_object();
        let metadata =
            &object.kernels.get(name).ok_or_else(|| Status::NotFound.quietly())?.metadata;
        let explicit = metadata.args.iter().filter(|argument| !argument.is_hidden());
        let layout = explicit.flat_map(|argument| [argument.offset, argument.size]);
        // HIP reads the flag only from version 5 on.
        let needs_whole_workgroups = object.version >= 5 && metadata.uniform_workgroups == 1;
        let needs = [
            metadata.lds_bytes,
            metadata.scratch_bytes,
            metadata.vgpr_count,
            metadata.max_workgroup_size,
            needs_whole_workgroups.into(),
        ];
        Ok(needs.into_iter().chain(layout).map(u64::from).collect())
    }

    fn launch(&self, module: u64, kernel: &str, shape: &[u64], kernarg: &[u8]) -> Reply {
        let shape: Vec<u32> = shape.iter().filter_map(|&word| word.try_into().ok()).collect();
        let [grid_x, grid_y, grid_z, x, y, z, dynamic_lds] = shape[..] else {
            return Err(garbled());
        };
        let grid = [grid_x, grid_y, grid_z];
        let launch = Launch { grid, workgroup: [x, y, z], dynamic_lds, kernarg };
        let prediction = match &self.server.model {
            Some(model) => {
                Some(predict(model, &self.device, self.module(module)?, kernel, &launch))
            }
            None => None,
        };
        if let Some(trace) = &self.server.trace {
            trace.record(kernel, &launch, prediction.as_ref());
        }
        if let Some(prediction) = prediction {
            lock(self.activity).predictions.entry(kernel.to_owned()).or_default().add(prediction);
        }
        let limit = self.supervisor.map_or(Some(u64::MAX), Supervisor::instruction_limit);
        let Some(limit) = limit.filter(|_| !self.server.dry_run) else { return Ok(Vec::new()) };
        let result = self.device.launch_within(self.module(module)?, kernel, &launch, limit);
        if let Some(supervisor) = self.supervisor {
            supervisor.launched(result.clone().map(|stats| stats.instructions));
            if result.is_err() {
                return Ok(Vec::new());
            }
        }
        let mut activity = lock(self.activity);
        let stats = result.map_err(|fault| refuse_launch(fault, &mut activity))?;
        *activity.launches.entry(kernel.to_owned()).or_default() += 1;
        activity.instructions += stats.instructions;
        Ok(Vec::new())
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

/// The stand-in has made all of HIP's checks, so whatever is still wrong would reach the GPU.
fn refuse_launch(fault: Fault, activity: &mut Activity) -> Message {
    let status = match fault.kind {
        FaultKind::OutOfBounds | FaultKind::LdsOutOfBounds => Status::IllegalAddress,
        FaultKind::Endless => Status::LaunchTimeOut,
        _ => Status::LaunchFailure,
    };
    let refusal = status.because(&fault);
    activity.faults.push(fault);
    refusal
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

fn garbled() -> Message {
    Status::InvalidValue.because("the simulator cannot understand the request")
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
