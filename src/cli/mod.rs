//! The command line. Results go to standard output; logs and progress to standard error.

mod audit;
mod dead;
mod doctor;
mod eval;
mod inputs;
mod junit;
mod native;
mod print;
mod records;
mod replay;
pub mod rules;
mod serve;
mod status;
mod submit;
mod verify;
mod work;

use crate::config::Config;
use crate::gather::sandbox::supervise;
use crate::{telemetry, worker};
use clap::{CommandFactory, Parser, Subcommand};
use status::Status;
use std::path::PathBuf;
use std::process::ExitCode;

/// Ample for the deepest input that the limits allow.
const STACK_BYTES: usize = 16 << 20;

/// Verifies what agents say they have done, and records why.
#[derive(Parser)]
#[command(name = "umpired", version, after_help = status::HELP)]
struct Cli {
    /// A TOML file of settings. UMPIRED_SECTION__KEY variables override it
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Verify events here, with no broker. Each run adds a record
    #[command(after_help = status::HELP)]
    Verify(verify::Args),
    /// Consume task events from RabbitMQ, record the verdicts and publish them
    Worker(work::Args),
    /// Publish task events for the workers
    #[command(after_help = status::HELP)]
    Submit(submit::Args),
    /// Score the verifiers on labelled cases
    Eval(eval::Args),
    /// Read the store, or overrule a verdict
    #[command(subcommand)]
    Records(records::Command),
    /// See or requeue events that could not even be given an error verdict
    #[command(subcommand)]
    Dead(dead::Command),
    /// Judge history again from its recorded evidence, and report what differs
    ///
    /// With --config, it shows what that file's rules would have decided. It changes no record and publishes no verdict.
    #[command(after_help = "Exit status: 0 all are same or reworded, 1 not all, 2 wrong call, 5 outage.")]
    Replay(replay::Args),
    /// Seal, check and export the tamper-evident log
    #[command(subcommand, after_help = "Exit status: 0 intact, 1 tampered with, 2 wrong call, 5 outage.")]
    Audit(audit::Command),
    /// Serve the HTTP API and the review console, on http.listen
    Serve,
    /// Check the broker, store, sandbox, model and judge, and say how to mend each
    Doctor,
    /// List the rules, or explain one
    Rules(rules::Args),
    /// Print a completion script for your shell
    Completions { shell: clap_complete::Shell },
    #[command(name = worker::isolate::COMMAND, hide = true)]
    Isolated,
}

pub fn main() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|first| first == supervise::COMMAND) {
        return supervise::main().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
    }
    let cli = Cli::parse();
    use_ring_for_tls();
    ExitCode::from(start(cli).unwrap_or_else(|error| status::report(&error)) as u8)
}

fn start(cli: Cli) -> anyhow::Result<Status> {
    let _exporters =
        matches!(cli.command, Command::Worker(_) | Command::Serve).then(telemetry::Exporters::start).transpose()?;
    rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build_global()?;
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    if let Command::Worker(_) = cli.command {
        // Its async threads only move bytes, and more of them spend their time waking each other.
        runtime.worker_threads(std::thread::available_parallelism().map_or(1, |cores| cores.get().div_ceil(2)));
    }
    runtime.enable_all().thread_stack_size(STACK_BYTES).build()?.block_on(run(cli))
}

pub fn use_ring_for_tls() {
    #[expect(deprecated, reason = "ring builds without cmake, and is the one TLS stack here")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

async fn run(cli: Cli) -> anyhow::Result<Status> {
    if let Command::Isolated = cli.command {
        return worker::isolate::child().await.map(|()| Status::Passed);
    }
    let config = Config::load(cli.config.as_deref())?;
    telemetry::logs::start(&config.log)?;
    match cli.command {
        Command::Verify(args) => verify::run(args, config).await,
        Command::Worker(args) => work::run(args, config).await,
        Command::Submit(args) => submit::run(args, config).await,
        Command::Eval(args) => eval::run(args, config).await,
        Command::Records(command) => records::run(command, config).await,
        Command::Dead(command) => dead::run(command, config).await,
        Command::Replay(args) => replay::run(args, config, cli.config.is_some()).await,
        Command::Audit(command) => audit::run(command, config).await,
        Command::Serve => serve::run(config).await,
        Command::Doctor => doctor::run(config).await,
        Command::Rules(args) => rules::run(args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "umpired", &mut script);
            std::io::Write::write_all(&mut std::io::stdout(), &script)?;
            Ok(Status::Passed)
        }
        Command::Isolated => Ok(Status::Passed),
    }
}
