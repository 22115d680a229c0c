mod table;

use std::ffi::OsString;
use std::iter::repeat_n;
use std::path::PathBuf;
use std::sync::Arc;

use clap::{ArgGroup, Args};
use rocsmith_build::{
    HIPBLASLT, ROCBLAS_TESTS, exec_on_gpu, find_gpu_with, hip_setup, hipblaslt_request,
};
use rocsmith_diagnostic::{Error, IoContext, Result};
use rocsmith_engine::OutputFile;
use rocsmith_hip_sim::{Gpu, Invocation, MAX_GPUS, Simulator, checks_allowing, is_trace};

use crate::Context;
use crate::flags::{
    AllowFlags, DeviceFlag, InstallFlags, ModelFlags, SetFlags, UseFlags, for_running,
};
use crate::output::{Reply, printable};

#[derive(Args)]
#[command(group(ArgGroup::new("observed").args(["trace", "predict"]).multiple(true)))]
pub(crate) struct Flags {
    #[command(flatten)]
    set: SetFlags,
    #[command(flatten)]
    library: UseFlags,
    /// Where its kernels run
    #[arg(long, value_name = "WHERE", default_value = "sim", ignore_case = true)]
    device: DeviceFlag,
    /// The top layer of the sysroot. `hip` has no rocBLAS, and so needs no library [default:
    /// rocblas-tests, or hipblaslt-tests with `--component hipblaslt`]
    #[arg(long, value_name = "NAME")]
    layer: Option<String>,
    #[command(flatten)]
    install: InstallFlags,
    /// Run on this machine's own HIP, rocBLAS and GEMM library, with the LLVM in this folder
    #[arg(long, value_name = "DIR")]
    toolchain: Option<PathBuf>,
    /// Set a variable; repeatable. The host's ROCBLAS_*, HIPBLASLT_*, TENSILE_*, HIP_*, HSA_*,
    /// ROCR_* and GTEST_* are passed on too
    #[arg(long, value_name = "NAME=VALUE")]
    env: Vec<String>,
    /// Each simulated GPU's memory. What a program fills costs the host up to twice as much
    #[arg(long, value_name = "GIB", default_value_t = 24)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=1024))]
    gpu_memory: u64,
    /// Simulate this many GPUs of each target. With several targets, programs see them all
    #[arg(long, value_name = "N", default_value_t = 1)]
    #[arg(value_parser = clap::value_parser!(u8).range(1..=MAX_GPUS as i64))]
    gpus: u8,
    #[command(flatten)]
    allow: AllowFlags,
    /// Write each launch's kernel, grid and arguments to this file, as a line of JSON
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Predict the time of each launch, and end with a table by kernel on stderr
    #[arg(long)]
    predict: bool,
    #[command(flatten)]
    model: ModelFlags,
    /// Only trace or predict: run no kernel, so that every result is wrong
    #[arg(long, requires = "observed")]
    dry_run: bool,
    /// The program and its arguments. It runs in the current folder, and may write there
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    args: Vec<OsString>,
}

impl Flags {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let mut invocation = Invocation::new(self.args);
        invocation.current_dir = Some(std::env::current_dir().at("find", "the current folder")?);
        invocation.env = context.rocm_environment();
        for setting in &self.env {
            let malformed = || Error::bad_input(format!("`--env {setting}` is not NAME=VALUE"));
            let pair = setting.split_once('=').filter(|(name, _)| !name.is_empty());
            let (name, value) = pair.ok_or_else(malformed)?;
            invocation.env.push((name.into(), value.into()));
        }
        invocation.checks = checks_allowing(&self.allow.allowances());
        for (flag, is_given) in [("--trace", self.trace.is_some()), ("--predict", self.predict)] {
            if is_given && self.device == DeviceFlag::Gpu {
                return Err(Error::bad_input(format!("`{flag}` needs the simulator"))
                    .hint("drop `--device gpu`"));
            }
        }
        if self.model.constants.is_some() && !self.predict {
            return Err(
                Error::bad_input("`--constants` is for the timing model").hint("add `--predict`")
            );
        }
        let trace = self.trace.map(|path| OutputFile {
            path,
            cache: context.cache_for_records(),
            owner: "trace",
            writer: "the trace",
            is_ours: is_trace,
        });
        if let Some(trace) = &trace {
            trace.check()?;
        }
        let mut request = self.set.request(context)?;
        let is_hipblaslt = request.is_for(HIPBLASLT);
        let mut usual_layer = ROCBLAS_TESTS;
        if is_hipblaslt {
            request = hipblaslt_request(&context.catalog, &request)?;
            usual_layer = &context.catalog.suite(HIPBLASLT)?.layer;
        }
        let layer = self.layer.as_deref().unwrap_or(usual_layer);
        let gpus = Vec::from_iter(
            request.targets.iter().flat_map(|target| repeat_n(target, self.gpus.into())),
        );
        check_gpu_count(gpus.len(), self.predict, self.device)?;
        let target = gpus[0].clone();
        let model =
            self.predict.then(|| self.model.model(context, &self.set, &target)).transpose()?;
        let resolver = for_running(context, self.toolchain.as_deref())?;
        let mut resolved = resolver.resolve(&request)?;
        let engine = &Arc::new(context.engine()?);
        if self.device == DeviceFlag::Gpu {
            find_gpu_with(engine.config(), &target, &invocation.env)?;
        }
        self.install.apply(context, engine, &mut resolved, layer)?;
        let resolved = &resolved;
        let wanted = (resolved.stack.has_rocblas(layer)? && self.toolchain.is_none())
            || self.library.library.is_some()
            || self.library.prefix.is_some();
        let library = if is_hipblaslt {
            Some(self.library.hipblaslt_folder(engine, resolved, &request.targets)?)
        } else if wanted {
            Some(self.library.folder_for_all(engine, resolved, &request.targets)?)
        } else {
            None
        };
        if self.device == DeviceFlag::Gpu {
            let code =
                exec_on_gpu(engine, resolved, &target, layer, library.as_ref(), &invocation)?;
            return Ok(Reply::exit(code));
        }

        let mut setup = hip_setup(engine, resolved, &target, layer, library.as_ref())?;
        for further in &gpus[1..] {
            setup.further_gpus.push(Gpu::new(further, context.catalog().targets())?);
        }
        setup.device.threads = engine.config().jobs.get();
        setup.device.memory_bytes = self.gpu_memory << 30;
        setup.dry_run = self.dry_run;
        setup.model.clone_from(&model);
        let simulate = |trace_file| {
            setup.trace = trace_file;
            Simulator::new(engine, setup)?.exec(&invocation)
        };
        let outcome = match &trace {
            Some(trace) => trace.write_gradually(|file| simulate(Some(file)))?,
            None => simulate(None)?,
        };
        let launches: u64 = outcome.activity.launches.values().sum();
        if self.dry_run {
            engine.progress().message("note: no kernel was run, so no result above means anything");
        } else if launches > 0 {
            let names = Vec::from_iter(gpus.iter().map(ToString::to_string)).join(", ");
            engine.progress().message(format!(
                "note: {launches} kernel launches ran on a simulated {names}; any time or \
                 GFLOP/s printed above is the simulator's, and means nothing for a GPU"
            ));
        }
        if let Some(model) = &model {
            let device = &model.gpu.device.name;
            let text = table::render(device, &outcome.activity.predictions, self.dry_run);
            engine.progress().message(printable(text.trim_end()));
        }
        Ok(Reply::exit(outcome.exit_code()))
    }
}

fn check_gpu_count(count: usize, predict: bool, device: DeviceFlag) -> Result<()> {
    let hint = "name fewer targets, or lower `--gpus`";
    if count > MAX_GPUS {
        return Err(
            Error::bad_input(format!("{count} GPUs are over the limit of {MAX_GPUS}")).hint(hint)
        );
    }
    for (flag, is_given) in [("--predict", predict), ("--device gpu", device == DeviceFlag::Gpu)] {
        if is_given && count > 1 {
            return Err(Error::bad_input(format!("`{flag}` takes one GPU, not {count}")).hint(hint));
        }
    }
    Ok(())
}
